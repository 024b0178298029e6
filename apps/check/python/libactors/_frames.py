"""Where the user's code is, on this thread and on the others."""

import os
import sys
import threading
from collections.abc import Iterator
from types import FrameType

_LIBRARIES = {"libactors", "torch", "functorch", "optree", "typing_extensions"}
_STANDARD_FOLDER = os.path.dirname(os.__file__) + os.sep

# A thread that runs one of these modules or packages makes no collective call.
_SILENT_THREADS = (
    "concurrent.futures.process.",
    "libactors.",
    "multiprocessing.queues.",
    "multiprocessing.resource_sharer.",
    "tensorboard.",
    "torch._inductor.compile_worker.",
    "torch.utils.data._utils.pin_memory.",
    "tqdm.",
)

_is_users_file: dict[str, bool] = {}


def is_users(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    answer = _is_users_file.get(file)
    if answer is None:
        module = frame.f_globals.get("__name__")
        if file.startswith("<"):  # Generated code, or `python -c`. Such a name can mean both.
            return module == "__main__" and "spawn_main" not in frame.f_globals
        is_standard = file.startswith(_STANDARD_FOLDER) and "-packages" + os.sep not in file
        package = (frame.f_globals.get("__package__") or module or "torch").partition(".")[0]
        answer = _is_users_file[file] = not is_standard and package not in _LIBRARIES
    return answer


def site(frame: FrameType | None) -> tuple[str | None, int]:
    """Gives the user's innermost file and line."""
    while frame:
        file = frame.f_code.co_filename
        known = _is_users_file.get(file)
        if known or known is None and is_users(frame):
            return file, frame.f_lineno or 0
        frame = frame.f_back
    frame = next(filter(is_users, _outwards(_backward_caller())), None)
    return (frame.f_code.co_filename, frame.f_lineno or 0) if frame else (None, 0)


def stack(thread: int) -> list[tuple[str, str, int]]:
    """Gives the user's frames on the thread with that kernel's number, innermost first."""
    top = _python_threads().get(thread) or _backward_caller()
    return [
        (frame.f_code.co_qualname, frame.f_code.co_filename, frame.f_lineno or 0)
        for frame in filter(is_users, _outwards(top))
    ]


def calling_threads() -> list[int]:
    """Gives the kernel's numbers of the threads that could make a call."""
    return [thread for thread, top in _python_threads().items() if not _is_silent(top)]


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _backward_caller() -> FrameType | None:
    """PyTorch's own threads work for the thread that waits in `backward()`."""
    tops = sys._current_frames().values()
    return next((top for top in tops if top.f_code.co_name == "_engine_run_backward"), None)


def _python_threads() -> dict[int, FrameType | None]:
    tops = sys._current_frames()
    found = {
        each.native_id: tops.get(each.ident or 0)
        for each in threading.enumerate()
        # The main thread's number can be stale after a fork, and a dummy's thread can be gone.
        if each.native_id
        and each is not threading.main_thread()
        and not isinstance(each, threading._DummyThread)
    }
    return {os.getpid(): tops.get(threading.main_thread().ident or 0), **found}


def _is_silent(top: FrameType | None) -> bool:
    match [f"{frame.f_globals.get('__name__')}." for frame in _outwards(top)][::-1]:
        case ["threading.", *rest]:
            target = next((each for each in rest if each != "threading."), "")
            return target.startswith(_SILENT_THREADS)
    return False
