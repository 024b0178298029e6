"""usage: python -m libactors SCRIPT [ARGUMENT...]
       python -m libactors -m MODULE [ARGUMENT...]

Runs a PyTorch program as Python would, and checks its collectives. With torchrun:

    torchrun --nproc-per-node 4 -m libactors train.py"""

import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType
from typing import NoReturn

from . import _outcome, check


def refuse(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)


def run_module(name: str, *, alter_argv: bool) -> None:
    # This is what `python -m` calls. The public run_module takes `__main__` away when the module's
    # code ends, while its threads and exit handlers may still need it.
    runpy._run_module_as_main(name, alter_argv)  # type: ignore[attr-defined]


def run_script(path: str, module: ModuleType) -> None:
    if not sys.flags.safe_path:
        del sys.path[0]
    if pkgutil.get_importer(path):  # A folder or an archive.
        sys.path.insert(0, path)
        run_module("__main__", alter_argv=False)
        return
    if not sys.flags.safe_path:
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    loader = SourceFileLoader("__main__", path)
    try:
        source = loader.get_data(path)
    except OSError as error:
        refuse(f"libactors: cannot open {path}: {error.strerror}")
    vars(module).update(__file__=path, __cached__=None, __loader__=loader)
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))


def hide_own_frames() -> None:
    """Makes the traceback that is about to be printed start in the program."""
    show = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        rest = trace
        while rest:
            if rest.tb_frame.f_globals is globals():
                trace = rest.tb_next
            rest = rest.tb_next
        show(kind, error.with_traceback(trace), trace)

    sys.excepthook = hook


def main() -> None:
    match sys.argv[1:]:
        case ["-h" | "--help"]:
            print(__doc__)
            return
        case ["-m", name, *arguments]:
            sys.argv[:] = ["-m", *arguments]
        case [name, *arguments] if not name.startswith("-"):
            sys.argv[:] = [name, *arguments]
        case _:
            refuse(__doc__)
    try:
        check()
    except RuntimeError as error:
        refuse(str(error))

    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module)["__builtins__"] = builtins
    try:
        if sys.argv[0] == "-m":
            run_module(name, alter_argv=True)
        else:
            run_script(os.path.join(os.getcwd(), name), module)
    except BaseException as error:
        _outcome.note(error)
        hide_own_frames()
        raise


if __name__ == "__main__":
    main()
