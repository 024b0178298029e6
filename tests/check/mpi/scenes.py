"""An mpi4py script that knows nothing of libactors. Its argument picks a mistake of rank 1's."""

import sys
from array import array

from mpi4py import MPI

mistake = sys.argv[1] if MPI.COMM_WORLD.rank == 1 else "none"
first, second = MPI.COMM_WORLD.Dup(), MPI.COMM_WORLD.Dup()
assert first.allreduce(1) == first.size
assert first.allgather("x" * first.rank) == ["x" * rank for rank in range(first.size)]
assert first.bcast({"rank": first.rank}) == {"rank": 0}
print("before the mistake")

first.Allreduce(MPI.IN_PLACE, array("f" if mistake == "type" else "i", [1, 2]))  # site: type
for each in (second, first) if mistake == "order" else (first, second):
    each.Barrier()
