"""Names the rank that is out of step in a PyTorch job.

Run a script with `torchrun ... -m libactors train.py`, or call `libactors.check()` in it.
"""

from ._activation import check

__all__ = ["check"]
