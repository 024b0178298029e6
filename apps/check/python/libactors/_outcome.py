"""Finds the exception that ends the process, which Python does not tell an exit handler."""

import os
import sys
import threading
import traceback
from types import CodeType, FrameType

from . import _frames

_ending: BaseException | None = None
_outermost: FrameType | None = None


def note(error: BaseException) -> None:
    global _ending  # noqa: PLW0603
    _ending = error


def on_unwind(code: CodeType, _offset: int, error: BaseException) -> None:
    if _outermost and code is _outermost.f_code and sys._getframe(1) is _outermost:
        note(error)


def watch() -> None:
    """Nothing else sees the SystemExit of a script that is running already."""
    global _outermost  # noqa: PLW0603
    if sys.version_info >= (3, 12):
        frame = sys._current_frames().get(threading.main_thread().ident or 0)
        while frame and frame.f_back and not _starts_process(frame.f_back):
            frame = frame.f_back
        _outermost = frame

        monitoring = sys.monitoring
        tools = {monitoring.get_tool(tool): tool for tool in (3, 4)}
        if None in tools and "libactors" not in tools:
            monitoring.use_tool_id(tools[None], "libactors")
            monitoring.register_callback(tools[None], monitoring.events.PY_UNWIND, on_unwind)
            monitoring.set_events(tools[None], monitoring.events.PY_UNWIND)


def failure() -> BaseException | None:
    """Gives the exception with which the process is failing, if it is."""
    # Before Python 3.12, multiprocessing runs its exit handlers in a `finally`.
    error = _ending or sys.exception() or _uncaught()
    return None if isinstance(error, SystemExit) and error.code in (None, 0) else error


def is_from_gloo(error: BaseException) -> bool:
    """Such an error is usually the effect of another rank's."""
    return isinstance(error, RuntimeError) and "/gloo/" in str(error)


def show_cause(error: BaseException | None) -> None:
    """Prints an exception that would be lost, unless it explains nothing."""
    if isinstance(error, SystemExit):
        error = error.__context__
    if error and not is_from_gloo(error):
        traceback.print_exception(error)


def being_handled() -> BaseException | None:
    """Gives the exception whose `except` or `finally` the main thread is in."""
    state = sys._current_exceptions().get(threading.main_thread().ident or 0)
    return state[1] if isinstance(state, tuple) else state  # A tuple before Python 3.12.


def describe(error: BaseException) -> str:
    if isinstance(error, SystemExit) and error.__context__:
        error = error.__context__
    text = traceback.format_exception_only(error)[-1].strip().partition("\n")[0]
    own = [each for each in traceback.walk_tb(error.__traceback__) if _frames.is_users(each[0])]
    if not own:
        return text
    frame, line = own[-1]
    return f"{text} ({os.path.basename(frame.f_code.co_filename)}:{line})"


def _starts_process(frame: FrameType) -> bool:
    return frame.f_code.co_qualname == "BaseProcess._bootstrap"


def _uncaught() -> BaseException | None:
    error: BaseException | None = getattr(sys, "last_value", None)
    trace = getattr(sys, "last_traceback", None)
    # pytest and interactive sessions set these too, and go on.
    return error if trace and not trace.tb_frame.f_back and not hasattr(sys, "ps1") else None
