"""Turns the checks on as soon as the program has imported PyTorch.

Importing it here would come before the variables that a script sets for it.
"""

import multiprocessing
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

_is_on = False


def check() -> None:
    """Checks the collectives of this process, and of those that it starts with multiprocessing.

    Every rank must call it, either before `init_process_group` or at the same point afterwards.
    Further calls do nothing. A verdict is not raised: it is printed, and ends the job.

    Raises:
        RuntimeError: if PyTorch is missing or older than 2.14, or the ranks cannot meet. What needs
            `import torch` or `init_process_group` is raised by that, if it is yet to come.
    """
    global _is_on  # noqa: PLW0603
    if _is_on:
        return
    if not find_spec("torch"):
        raise RuntimeError(f"libactors needs PyTorch 2.14 or later, and {sys.executable} has none")
    if "torch" in sys.modules:
        _attach()
    else:
        sys.meta_path.insert(0, _TorchFinder())
    _is_on = True
    # Each new process gets a copy of this dictionary.
    vars(multiprocessing.current_process())["_config"]["libactors"] = _CheckWhenUnpickled()


def _attach() -> None:
    torch = sys.modules["torch"]
    group = getattr(getattr(torch, "distributed", None), "ProcessGroup", None)
    if not hasattr(group, "register_pre_hook"):
        raise RuntimeError(
            "libactors needs PyTorch 2.14 or later, built with torch.distributed, for "
            f"ProcessGroup.register_pre_hook; this is PyTorch {getattr(torch, '__version__', '?')}"
        )
    from . import _patches  # noqa: PLC0415

    _patches.install()


class _TorchFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "torch":
            return None
        others = (each.find_spec(name, path, target) for each in sys.meta_path if each is not self)
        spec = next(filter(None, others), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == "torch" and self in sys.meta_path:
                    sys.meta_path.remove(self)
                    _attach()

            vars(spec.loader)["exec_module"] = exec_module
        return spec


class _CheckWhenUnpickled:
    def __reduce__(self) -> tuple[Callable[[], object], tuple[()]]:
        return _check_in_child, ()


def _check_in_child() -> _CheckWhenUnpickled:
    check()
    return _CheckWhenUnpickled()
