! Built with each of MPI's three bindings. With an argument, rank 1 makes a mistake at the end.
program scenes
#if BINDING == 8
  use mpi_f08
#elif BINDING == 90
  use mpi
#endif
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif
#if BINDING == 8
  type(MPI_Comm) :: copy
  type(MPI_Datatype) :: absolute
  type(MPI_Request) :: request
#else
  integer :: copy, absolute, request
#endif
  integer :: rank, error, root
  integer, volatile :: values(3)
  integer(MPI_ADDRESS_KIND) :: address(1)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)

  values = rank
  call MPI_Allgather(MPI_IN_PLACE, rank, MPI_DATATYPE_NULL, values, 1, MPI_INTEGER, copy, error)
  if (any(values /= [0, 1, 2])) error stop 'wrong gather'

  call MPI_Get_address(values, address(1), error)
  call MPI_Type_create_hindexed(1, [3], address, MPI_INTEGER, absolute, error)
  call MPI_Type_commit(absolute, error)
  values = rank + 5
  if (rank == 0) then
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, copy, error)
  else
    call MPI_Bcast(values, 3, MPI_INTEGER, 0, copy, error)
  end if
  if (any(values /= 5)) error stop 'wrong broadcast'
  call MPI_Type_free(absolute, error)

  call MPI_Ibarrier(copy, request, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)

  root = 0
  if (command_argument_count() > 0 .and. rank == 1) root = 1
  call MPI_Bcast(values, 3, MPI_INTEGER, root, copy, error) ! site: root
  call MPI_Comm_free(copy, error)
  call MPI_Finalize(error)
end program
