#pragma once

// The C interface of actors::announcer, and the types that both use. docs/announcing.md explains
// it.

// NOLINTBEGIN(modernize-*, performance-enum-size): this is C
#include <stddef.h>
#include <stdint.h>

/// Marks what the shared library exports.
#define ACTORS_C_EXPORT __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/// One process's part in a job of announced calls.
typedef struct actors_announcer actors_announcer;

/// Names an open communicator. It is never 0.
typedef uint64_t actors_communicator;

/// Where the program makes a call.
typedef struct actors_site {
  /// A file's name that lasts as long as the announcer, or null.
  const char* file;
  /// The line in that file.
  uint32_t line;
  /// Without a file: the address that the call returns to, or null.
  const void* address;
} actors_site;

/// How a field is used. By default it must agree, and reports show it.
enum actors_field_flags {
  /// Reports name it if it differs, but do not show its value.
  ACTORS_FIELD_HIDDEN = 1,
  /// It is only shown.
  ACTORS_FIELD_UNCHECKED = 2,
  /// A rank that cannot know a call's optional fields leaves them all out. The others must agree.
  ACTORS_FIELD_OPTIONAL = 4
};

/// A named value in a call. All ranks give a call's fields in one order.
typedef struct actors_field {
  /// It lasts as long as the announcer.
  const char* name;
  /// The value, which is copied; or null.
  const char* text;
  /// The value, if there is no text.
  int64_t number;
  /// Any of `actors_field_flags`.
  uint32_t flags;
} actors_field;

/// What one member gives another in a call whose counts differ from pair to pair.
typedef struct actors_part {
  /// The other end's number in the communicator.
  int32_t member;
  /// Both ends must give the same, in any unit. A part of size 0 may be left out.
  uint64_t size;
  /// Both ends must give the same. If any part of a call has 0, only its sizes are checked.
  uint64_t signature;
  /// Reports show the part as `type[count]`. The name lasts as long as the announcer.
  const char* type;
  /// See `type`.
  int64_t count;
} actors_part;

/// Who waits for a call.
typedef enum actors_call_style {
  /// The thread is in the call from now until `actors_leave`.
  ACTORS_BLOCKING,
  /// Nobody, until `actors_enter` says so.
  ACTORS_NON_BLOCKING,
  /// Something that cannot be seen from here, such as a GPU's stream. The ranks that it lacks count
  /// as late, but never as deadlocked unless `actors_enter` says that a thread waits too.
  ACTORS_QUEUED
} actors_call_style;

/// A collective that something else carries out.
typedef struct actors_call {
  /// It must agree, and last as long as the announcer.
  const char* operation;
  /// It need not agree.
  actors_call_style style;
  /// It need not agree.
  actors_site site;
  /// An array of `field_count`.
  const actors_field* fields;
  /// See `fields`.
  size_t field_count;
  /// An array of `give_count`: what this member sends, with one part at most for each member.
  const actors_part* gives;
  /// See `gives`.
  size_t give_count;
  /// An array of `take_count`: what it expects.
  const actors_part* takes;
  /// See `takes`.
  size_t take_count;
  /// Not 0 if this member cannot tell its parts. Those of the call are then not checked.
  int has_unknown_parts;
  /// Not 0 if this member cannot leave the call before all have come, as with a barrier. Otherwise
  /// any member that is still on its way might release it, which rules out a deadlock until then.
  int needs_all_members;
} actors_call;

/// Names an announced call.
typedef struct actors_ticket {
  /// Its communicator.
  actors_communicator communicator;
  /// Its number there, from 1.
  uint64_t sequence;
} actors_ticket;

/// One function on an interpreter's stack.
typedef struct actors_frame {
  /// Its name.
  const char* function;
  /// Its file.
  const char* file;
  /// The line under way.
  uint32_t line;
} actors_frame;

/// What the announcer may ask of the program. Any function may be null. The last three are called
/// on threads of the library, which waits 0.25 s for them. One that takes longer may still be
/// running when the announcer is gone.
typedef struct actors_hooks {
  /// The first argument of each function.
  void* context;
  /// Moves the other library's work on. A thread calls it again and again while it waits in an
  /// announcement.
  void (*progress)(void* context);
  /// Lists the kernel's numbers of the threads that could yet make a call, and returns how many
  /// there are, even if that is more than `room`. If it is null, no thread can while another is in
  /// a call.
  size_t (*threads)(void* context, int* ids, size_t room);
  /// Gives the stack of the thread with that number in place of the machine's, innermost frame
  /// first, and returns how many frames it has written. Their strings last until its next call.
  size_t (*stack)(void* context, int thread, actors_frame* frames, size_t room);
  /// Writes out what the program has buffered, since a verdict is about to end the process.
  void (*flush)(void* context);
} actors_hooks;

/// Which process of a job this is, and how to reach the others.
typedef struct actors_job {
  /// This process's rank, from 0.
  int rank;
  /// How many processes the job has.
  int size;
  /// Not 0, in all processes, if they are known to be on one host. No port is opened then.
  int is_on_one_host;
  /// Gives all processes the `size` bytes of rank 0, and returns 0 if it could. `actors_start`
  /// calls it once, on its own thread, with the hooks' context.
  int (*broadcast)(void* context, char* bytes, size_t size);
  /// Not 0 if the adapter sees to `exit` by itself, as where handlers that run later may make
  /// calls.
  int handles_exit;
} actors_job;

/// Returns why the last function that failed on this thread did.
ACTORS_C_EXPORT const char* actors_last_error(void);

/// Meets the job's other processes, with the options of the `ACTORS_*` variables. Returns null if
/// it cannot.
/// @param job This process's place.
/// @param hooks They are copied. It may be null.
ACTORS_C_EXPORT actors_announcer* actors_start(const actors_job* job, const actors_hooks* hooks);

/// As actors::announcer::open. Returns 0 if it fails.
/// @param self The announcer.
/// @param key The same for all members, and for no other communicator of these members.
/// @param name What reports call it. It is copied.
/// @param ranks The members' ranks in the job, in their order.
/// @param size How many there are.
ACTORS_C_EXPORT actors_communicator actors_open(actors_announcer* self, uint64_t key,
                                                const char* name, const int* ranks, size_t size);

/// As actors::announcer::rename. Like all that follow, it returns 0, or -1 if it fails.
/// @param self The announcer.
/// @param on An open communicator.
/// @param name It is copied.
ACTORS_C_EXPORT int actors_rename(actors_announcer* self, actors_communicator on, const char* name);

/// As actors::announcer::close.
/// @param self The announcer.
/// @param on An open communicator.
ACTORS_C_EXPORT int actors_close(actors_announcer* self, actors_communicator on);

/// As actors::announcer::announce.
/// @param self The announcer.
/// @param on An open communicator.
/// @param call What is about to be done.
/// @param ticket Where the call's ticket goes, or null.
ACTORS_C_EXPORT int actors_announce(actors_announcer* self, actors_communicator on,
                                    const actors_call* call, actors_ticket* ticket);

/// As actors::announcer::enter.
/// @param self The announcer.
/// @param operation It lasts as long as the announcer.
/// @param site Where the program makes the call.
/// @param awaited The announced calls that it cannot return without, or null.
/// @param count How many those are.
ACTORS_C_EXPORT int actors_enter(actors_announcer* self, const char* operation,
                                 const actors_site* site, const actors_ticket* awaited,
                                 size_t count);

/// As actors::announcer::leave.
/// @param self The announcer.
ACTORS_C_EXPORT int actors_leave(actors_announcer* self);

/// As actors::announcer::settle.
/// @param self The announcer.
ACTORS_C_EXPORT int actors_settle(actors_announcer* self);

/// As actors::announcer::fail.
/// @param self The announcer.
/// @param message The cause, for the report.
ACTORS_C_EXPORT int actors_fail(actors_announcer* self, const char* message);

/// As actors::announcer::abandon.
/// @param self The announcer.
ACTORS_C_EXPORT int actors_abandon(actors_announcer* self);

/// As actors::announcer::depart.
/// @param self The announcer.
ACTORS_C_EXPORT int actors_depart(actors_announcer* self);

/// Destroys the announcer, as actors::announcer::~announcer does. No other thread may be using it.
/// @param self The announcer, or null.
ACTORS_C_EXPORT void actors_finish(actors_announcer* self);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, performance-enum-size)
