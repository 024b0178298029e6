/*
 * The steps by which ranks publish to a board, sleep, wake each other and take a verdict.
 *
 * Each rank starts one call and then either waits for it or computes for ever, leaving it to its
 * actor. A rank may also never call. At any time the supervisor may freeze the ranks and rule, as it
 * does on a time-out. A published announcement sits in a store buffer until its rank fences, or
 * until it drains by itself, so the model has the one reordering that the fences are there for.
 *
 * Checked: no thread sleeps for ever and no call is left unfinished (no lost wake-up or poke), and
 * no rank touches the buffer of one that has left its call.
 *
 * -DCOUNTED models the counted board, with a wake tree of fan-out 1, in place of the flat one.
 * Each -DBREAK_... removes one safeguard, and the check must then fail.
 */

#define N 2

#define NOBODY 0
#define THREAD 1
#define ACTOR 2

#define UNCALLED 0
#define HELD 1
#define AGREEING 2
#define CLOSING 3
#define LEFT 4

#define FREEZE 1
#define RULE 2

byte slot[N];       /* the round that the others can see */
byte buffered[N];   /* the round that the rank has stored */
byte arrivals;
bool finished;

byte bell[N];
bool woken[N];      /* a wake message in the actor's mailbox */
byte ordered[N];    /* an order in the actor's mailbox */
byte mail[N];       /* an order in the engine's inbox */
bool locked[N];
bool poked[N];

byte stage[N];
bool is_last[N];
bool waits[N];
bool frozen[N];
bool ruled[N];
bool said_posted[N];
byte answers;
bool aborted;
bool absent;        /* some rank never calls */

#define PENDING(r) (stage[r] != UNCALLED && stage[r] != LEFT)

inline fence(r) { slot[r] = buffered[r] }

inline ring(p) {
  atomic {
    if
    :: bell[p] == ACTOR -> woken[p] = true
    :: else
    fi;
    bell[p] = NOBODY
  }
}

inline announce(r) {
#ifdef COUNTED
  atomic { stage[r] = AGREEING; arrivals++; is_last[r] = (arrivals == N) }
#else
  atomic { stage[r] = AGREEING; buffered[r] = 1 }
#endif
}

#ifdef COUNTED
inline advance(r) {
  if
  :: stage[r] == AGREEING && is_last[r] ->
     assert(stage[1 - r] != LEFT);
     is_last[r] = false; finished = true; moved = true;
     if :: r != 0 -> ring(0) :: else fi
  :: stage[r] == AGREEING && !is_last[r] && finished ->
     if :: r + 1 < N -> ring(r + 1) :: else fi;
     stage[r] = LEFT; moved = true
  :: else -> moved = false
  fi
}
#else
inline advance(r) {
  if
  :: (stage[r] == AGREEING || stage[r] == CLOSING) && slot[1 - r] >= buffered[r] ->
#ifndef BREAK_RING_FENCE
     fence(r);
#endif
     ring(1 - r);
     if
     :: stage[r] == AGREEING -> assert(stage[1 - r] != LEFT); stage[r] = CLOSING; buffered[r] = 2
     :: else -> stage[r] = LEFT
     fi;
     moved = true
  :: else -> moved = false
  fi
}
#endif

inline read_mail(r) {
  if
  :: mail[r] == FREEZE ->
     atomic {
       mail[r] = 0;
#ifndef BREAK_FREEZE
       frozen[r] = true;
#endif
       said_posted[r] = (stage[r] >= AGREEING); answers++
     }
  :: mail[r] == RULE ->
     mail[r] = 0; frozen[r] = false;
     if
     :: aborted && PENDING(r) -> stage[r] = LEFT
     :: !aborted && stage[r] == HELD -> announce(r)
     :: else
     fi;
     ruled[r] = true
  :: else
  fi
}

/* engine::unlock, with engine::rest */
inline unlock(r) {
  do
  :: read_mail(r);
     do
     :: !waits[r] && !PENDING(r) -> break
     :: else ->
        bell[r] = (waits[r] -> THREAD : ACTOR);
        fence(r);
        if
        :: waits[r] && stage[r] == LEFT -> ring(r); break
        :: else ->
#ifdef BREAK_LAST_POLL
           break
#else
           advance(r);
           if :: !moved -> break :: else fi
#endif
        fi
     od;
     atomic {
       if
#ifndef BREAK_POKE
       :: poked[r] -> poked[r] = false
#endif
       :: else -> locked[r] = false; moved = false; break
       fi
     }
  od
}

inline lock(r) { atomic { !locked[r] -> locked[r] = true } }

proctype body(byte r) {
  bool moved;
  if
  :: r == 0 -> absent = true
  :: lock(r);
     if
     :: ruled[r] && aborted -> stage[r] = LEFT
     :: frozen[r] -> stage[r] = HELD
     :: else -> announce(r)
     fi;
     if
     :: waits[r] = true; bell[r] = NOBODY;
        do
        :: stage[r] == LEFT -> break
        :: else ->
           read_mail(r);
           advance(r);
           if
           :: !moved && stage[r] != LEFT -> unlock(r); bell[r] != THREAD; lock(r); bell[r] = NOBODY
           :: else
           fi
        od;
        waits[r] = false
     :: skip
     fi;
     unlock(r)
  fi
}

proctype actor(byte r) {
  bool moved;
end:
  do
  :: if
     :: atomic { woken[r] -> woken[r] = false }
     :: atomic { ordered[r] != 0 -> mail[r] = ordered[r]; ordered[r] = 0 }
     fi;
     if
     :: atomic { locked[r] -> poked[r] = true }
     :: atomic { !locked[r] -> locked[r] = true }; unlock(r)
     fi
  od
}

proctype memory() {
end:
  do
  :: atomic { slot[0] != buffered[0] -> fence(0) }
  :: atomic { slot[1] != buffered[1] -> fence(1) }
  od
}

/* It must act if a rank never calls, and may act at any time if both do. */
proctype supervisor() {
  bool is_eager;
  if :: is_eager = true :: skip fi;
end:
  is_eager || absent;
  atomic { ordered[0] = FREEZE; ordered[1] = FREEZE };
  answers == N;
  atomic { aborted = !(said_posted[0] && said_posted[1]); ordered[0] = RULE; ordered[1] = RULE };
  ruled[0] && ruled[1]
}

init {
  atomic { run body(0); run body(1); run actor(0); run actor(1); run memory(); run supervisor() };
  timeout;
  assert(!PENDING(0) && !PENDING(1))
}
