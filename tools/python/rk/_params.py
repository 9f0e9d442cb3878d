"""An actor's params, from a dict of arrays or from a safetensors file."""

import ctypes
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ._api import lib, struct_type, text
from ._convert import Array, Dtype, to_value
from ._core import invoke

_MISSING = object()


def _members(dtype: Dtype, path: str) -> Iterator[tuple[Any, str, Dtype, int]]:
    """The key, dotted name, dtype and offset of each field, or of each struct in an array."""
    dot = f"{path}." if path else ""
    if dtype.fields:
        for name, (field, offset, *_) in dtype.fields.items():
            yield name, dot + name, field, offset
    elif dtype.base.names:
        item = np.dtype((dtype.base, dtype.shape[1:])) if dtype.ndim > 1 else dtype.base
        for index in range(dtype.shape[0]):
            yield index, f"{dot}{index}", item, index * item.itemsize


def _flatten(given: Mapping[Any, Any], start: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in given.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{start}{name}.")
        else:
            yield f"{start}{name}", value


def _take(dtype: Dtype, path: str, unused: dict[str, Any]) -> Any:
    """Moves the values of a part of the params out of `unused`, nested as its fields are."""
    if path in unused:
        return unused.pop(path)
    for name in unused:
        if path and lib.rk_tensor_is_named(path.encode(), text(name, "a name")):
            return unused.pop(name)
    parts = {key: _take(field, name, unused) for key, name, field, _ in _members(dtype, path)}
    if dtype.names:
        return {key: part for key, part in parts.items() if part is not _MISSING} or _MISSING
    if any(part is not _MISSING for part in parts.values()):
        return [{} if part is _MISSING else part for part in parts.values()]
    return _MISSING


def _leaves(dtype: Dtype, path: str = "", offset: int = 0) -> Iterator[tuple[str, Dtype, int]]:
    if not dtype.base.names:
        yield path, dtype, offset
    for _, name, field, inner in _members(dtype, path):
        yield from _leaves(field, name, offset + inner)


def _from_dict(dtype: Dtype, given: Mapping[Any, Any]) -> Array:
    pairs = list(_flatten(given))
    if len(unused := dict(pairs)) < len(pairs):
        raise TypeError("the params give one name twice, both dotted and nested")
    nested = _take(dtype, "", unused)
    if unused:
        known = [name for name, _, _ in _leaves(dtype)]
        raise TypeError(
            f"the params have no field left for {next(iter(unused))!r}; they have "
            + ", ".join(known[:40] + ["..."] * (len(known) > 40))
        )
    return to_value(dtype, "params", {} if nested is _MISSING else nested)


def _from_file(dtype: Dtype, path: bytes) -> Array:
    leaves = list(_leaves(dtype))
    tensors = (struct_type("rk_tensor") * len(leaves))()
    end = 0
    for tensor, (name, field, offset) in zip(tensors, leaves, strict=True):
        base, rank = field.base, len(tensor.shape)
        fits = name and base.kind in "biuf" and base.isnative and base.itemsize <= 8
        if not fits or field.ndim > rank or offset < end:
            raise TypeError(
                f"a safetensors file fills only fields of numbers, with up to {rank} axes and "
                f"outside unions, and {name or 'the params'} is {field}"
            )
        kind = "BOOL" if base.kind == "b" else f"{base.kind.upper()}{8 * base.itemsize}"
        tensor.name, tensor.dtype = name.encode(), kind.encode()
        tensor.offset, tensor.rank, end = offset, field.ndim, offset + field.itemsize
        tensor.shape[: field.ndim] = field.shape
    params = np.zeros((), dtype)
    pointer = params.ctypes.data_as(ctypes.c_void_p)
    invoke(lib.rk_read_safetensors, path, tensors, len(tensors), pointer, params.nbytes)
    return params


def pack_params(dtype: Dtype | None, given: Any) -> bytes:
    if dtype is None:
        raise TypeError("this actor type has no params")
    if isinstance(given, (str, os.PathLike)):
        return _from_file(dtype, text(given, "a path")).tobytes()
    if isinstance(given, Mapping) and dtype.base.names:
        return _from_dict(dtype, given).tobytes()
    return to_value(dtype, "params", given).tobytes()
