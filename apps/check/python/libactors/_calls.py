"""Turns what PyTorch tells a hook into a call: what must agree, and no more."""

import functools
import math
import zlib
from collections.abc import Sequence
from types import FrameType
from typing import Any

from . import _frames
from ._library import FIELD_HIDDEN, FIELD_OPTIONAL, Call, Field, Part, Site, lasting

# The hook is not given the operator and the splits, but the functions of these modules have them.
C10D = "torch.distributed.distributed_c10d"
_FUNCTIONAL = "torch.distributed._functional_collectives"
_REDUCTIONS = {"all_reduce", "reduce", "reduce_scatter"}
_ROOTED = {"broadcast", "gather", "reduce", "scatter"}
_AMONG_ALL = {"all_gather", "all_reduce", "barrier", "reduce_scatter"}


def without_tensors(operation: str, style: int, frame: FrameType | None) -> Call:
    return _prepare(operation, style, _frames.site(frame))


def collective(
    operation: str, style: int, frame: FrameType | None, args: Any, ranks: Sequence[int]
) -> Call:
    if operation == "all_to_all":
        return _all_to_all(style, frame, args, len(ranks))

    # `own` is this rank's share. `every` has one tensor for each rank, or one for all of them.
    own, every = args.input_tensors, []
    if operation == "all_gather":
        every = args.output_tensors
    elif operation == "reduce_scatter":
        own, every = args.output_tensors, own
    elif operation == "scatter":
        own = args.output_tensors
    if not own:
        return without_tensors(operation, style, frame)

    tensor = own[0]
    dtype, shape, counts, whole = tensor.dtype, None, None, None
    if len(own) > 1:  # Coalesced.
        dtype = tuple(each.dtype for each in own)
        counts = tuple(each.numel() for each in own)
    elif len(every) > 1 and len({each.shape for each in every}) > 1:  # Uneven.
        counts = tuple(each.numel() for each in every)
    else:
        shape = tensor.shape
        if every and operation == "reduce_scatter":
            whole = len(every), every[0].shape

    root = args.root if operation in _ROOTED else -1
    reduction = None
    if operation in _REDUCTIONS:
        given = _arguments(operation, frame)
        reduction = given.get("op")
        if reduction is None:
            reduction = given.get("reduceOp")
        reduction = getattr(reduction, "op", reduction)  # A ReduceOp around its type.
    return _prepare(
        operation,
        style,
        _frames.site(frame),
        dtype,
        tensor.is_sparse,
        shape,
        counts,
        whole,
        ranks[root] if 0 <= root < len(ranks) else None,
        reduction,
    )


@functools.lru_cache(maxsize=4096)
def _prepare(
    operation: str,
    style: int,
    site: tuple[str | None, int],
    dtype: object = None,
    is_sparse: bool = False,
    shape: Sequence[int] | None = None,
    counts: Sequence[int] | None = None,
    whole: object = None,
    root: int | None = None,
    reduction: object = None,
) -> Call:
    fields = []
    if dtype is not None:
        fields.append(_field("dtype", "sparse " * is_sparse + _type_name(dtype)))
    if shape is not None:
        fields.append(_field("shape", str(list(shape))))
    if counts is not None:
        fields.append(_field("counts", _brief(counts)))
    if whole is not None:
        fields.append(_field("input", str(whole), FIELD_HIDDEN))
    if root is not None:
        fields.append(Field(lasting("root"), None, root))
    if reduction is not None:
        name = str(getattr(reduction, "name", reduction)).lower()
        fields.append(_field("op", name, FIELD_OPTIONAL))
    call = _call(operation, style, site, fields)
    has_data = all(shape or counts or ())
    call.needs_all_members = operation in _AMONG_ALL and has_data
    return call


def _all_to_all(style: int, frame: FrameType | None, args: Any, size: int) -> Call:
    """These are not kept, since their splits tend to change with every call."""
    inputs, outputs = args.input_tensors, args.output_tensors
    # A rank that exchanges nothing may give any type.
    used = next((each for each in inputs + outputs if each.numel()), None)
    dtype = "" if used is None else _type_name(used.dtype)
    fields = [_field("dtype", dtype, FIELD_OPTIONAL)] if dtype else []
    call = _call("all_to_all", style, _frames.site(frame), fields)

    given = _arguments("all_to_all_single", frame)
    gives = _shares(inputs, given.get("input_split_sizes"), size)
    takes = _shares(outputs, given.get("output_split_sizes"), size)
    if gives is None or takes is None:
        call.has_unknown_parts = True
    else:
        call.gives, call.give_count = _parts(gives, dtype)
        call.takes, call.take_count = _parts(takes, dtype)
        call.needs_all_members = all(takes)
    return call


def _shares(tensors: Sequence[Any], splits: Sequence[int] | None, size: int) -> list[int] | None:
    """Gives the elements for each rank. What is malformed is left for PyTorch to refuse."""
    if len(tensors) == size:
        return [each.numel() for each in tensors]
    if splits is None or len(tensors) != 1 or not tensors[0].shape:
        return None
    length, *row = tensors[0].shape
    rows = [int(each) for each in splits] or [length // size] * size
    if len(rows) != size or sum(rows) != length or min(rows) < 0:
        return None
    return [each * math.prod(row) for each in rows]


def _parts(shares: Sequence[int], dtype: str) -> tuple[object, int]:
    name = lasting(dtype)
    parts = [Part(member, count, 0, name, count) for member, count in enumerate(shares) if count]
    return (Part * len(parts))(*parts), len(parts)


def _arguments(operation: str, frame: FrameType | None) -> dict[str, Any]:
    """Gives the variables of the function of PyTorch that makes the call, if there is one."""
    while frame:
        if frame.f_globals.get("__name__") in (C10D, _FUNCTIONAL):
            return frame.f_locals if frame.f_code.co_name.startswith(operation) else {}
        if _frames.is_users(frame):
            break
        frame = frame.f_back
    return {}


def _call(operation: str, style: int, site: tuple[str | None, int], fields: list[Field]) -> Call:
    file, line = site
    place = Site(lasting(file) if file else None, line)
    return Call(lasting(operation), style, place, (Field * len(fields))(*fields), len(fields))


def _field(name: str, text: str, flags: int = 0) -> Field:
    return Field(lasting(name), text.encode(), 0, flags)


def _type_name(dtype: object) -> str:
    if isinstance(dtype, tuple):
        names = [_type_name(each) for each in dtype]
        return names[0] if len(set(names)) == 1 else _brief(names)
    return str(dtype).removeprefix("torch.")


def _brief(values: Sequence[object]) -> str:
    """Stands for all values, but shows only the first of many."""
    shown = ", ".join(map(str, values[:6]))
    if len(values) > 6:
        shown += f", {len(values) - 6} more #{zlib.crc32(str(values).encode()):08x}"
    return f"[{shown}]"
