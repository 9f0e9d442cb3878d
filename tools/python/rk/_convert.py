"""Laying out Python values as C values. The numbers in an array never change their type."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import Layout

Array = NDArray[Any]
Dtype = np.dtype[Any]

# The kinds of dtype that take each of Python's own numbers. NumPy's are not among them.
_TAKERS = {bool: "b", int: "iufc", float: "fc", complex: "c"}


def _is_bare(value: Any) -> bool:
    return isinstance(value, (list, tuple, Mapping, bytes, str)) or type(value) in _TAKERS


def _is_record(value: Any) -> bool:
    while isinstance(value, list) and value:
        value = value[0]
    if isinstance(value, (np.ndarray, np.void)):
        return value.dtype.names is not None
    return isinstance(value, (Mapping, tuple))


def _by_name(dtype: Dtype, value: Any) -> Mapping[str, Any] | None:
    """The value of each field; or None if `value` is a list of records, or is not one at all."""
    names = dtype.names or ()
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple) and len(value) == len(names):
        return dict(zip(names, value, strict=True))
    if isinstance(value, (np.ndarray, np.void)) and value.dtype.names:
        return {name: value[name] for name in value.dtype.names}
    if len(names) == 1 and not (isinstance(value, list) and (not value or _is_record(value))):
        return {names[0]: value}
    return None


def _without(shape: tuple[int, ...], dtype: Dtype) -> tuple[int, ...]:
    return shape[: max(len(shape) - dtype.ndim, 0)]


def _shape(dtype: Dtype, value: Any) -> tuple[int, ...]:
    """The shape of an array of `dtype` that would hold `value`, if any does."""
    if dtype.names and (fields := _by_name(dtype, value)) is not None:
        name = next((name for name in dtype.names if name in fields), None)
        return _without(_shape(dtype[name].base, fields[name]), dtype[name]) if name else ()
    if isinstance(value, list) or (isinstance(value, tuple) and not dtype.names):
        return (len(value), *_shape(dtype, value[0])) if value else (0,)
    return () if _is_bare(value) else np.shape(value)


def _overlap(dtype: Dtype, one: str, other: str) -> bool:
    assert dtype.fields
    start, other_start = dtype.fields[one][1], dtype.fields[other][1]
    return -dtype[other].itemsize < other_start - start < dtype[one].itemsize


def _fill_fields(target: Array, fields: Mapping[str, Any], where: str) -> None:
    dtype, names = target.dtype, target.dtype.names or ()
    if unknown := [name for name in fields if name not in names]:
        raise TypeError(f"{where} has no field {unknown[0]!r}; it has {', '.join(names)}")
    for name in names:
        sharing = [given for given in fields if given != name and _overlap(dtype, name, given)]
        if name in fields and sharing:
            raise TypeError(f"{where}.{name} and .{sharing[0]} share their bytes; give only one")
        if name in fields:
            _fill(target[name], fields[name], f"{where}.{name}")
        elif not sharing:
            raise TypeError(f"{where}.{name} is missing")


def _check_shape(target: Array, shape: tuple[int, ...], where: str) -> None:
    if shape != target.shape:
        raise ValueError(f"{where} needs the shape {target.shape}, not {shape}")


def _fill_numbers(target: Array, numbers: Any, types: set[type], where: str) -> None:
    if wrong := [each for each in types if target.dtype.kind not in _TAKERS[each]]:
        raise TypeError(f"{where} is {target.dtype}, and takes no {wrong[0].__name__}")
    _check_shape(target, np.shape(numbers), where)
    try:
        if target.dtype.kind in "iu":  # older releases of NumPy wrap around
            limits, values = np.iinfo(target.dtype), np.array(numbers, object)
            if values.min() < limits.min or values.max() > limits.max:
                raise OverflowError
        with np.errstate(over="raise"):
            target[...] = np.array(numbers, target.dtype)
    except (OverflowError, FloatingPointError):
        raise ValueError(f"{where} is {target.dtype}, and a value is out of its range") from None


def _fill_bytes(target: Array, value: bytes | str, where: str) -> None:
    data, dtype = value.encode() if isinstance(value, str) else value, target.dtype
    if dtype.kind not in "SV":
        raise TypeError(f"{where} is {dtype}, and takes no {type(value).__name__}")
    if len(data) > dtype.itemsize or (dtype.kind == "V" and len(data) < dtype.itemsize):
        raise ValueError(f"{where} has {dtype.itemsize} bytes, not {len(data)}")
    _check_shape(target, (), where)
    target[...] = data


def _fill_array(target: Array, array: Array, where: str) -> None:
    given, wanted = array.dtype, target.dtype
    is_shorter_text = given.kind == wanted.kind == "S" and given.itemsize < wanted.itemsize
    if given.newbyteorder("<") != wanted.newbyteorder("<") and not is_shorter_text:
        raise TypeError(f"{where} is {wanted}, not {given}; convert it first, as with astype()")
    _check_shape(target, array.shape, where)
    target[...] = array


def _refuse_mask(value: Any, where: str) -> None:
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"there is no place for a mask in {where}; use filled() or compressed()")


def _fill(target: Array, value: Any, where: str) -> None:
    _refuse_mask(value, where)
    if isinstance(value, (np.ndarray, np.void)) and value.dtype == target.dtype:
        # As bytes, since a copy by fields leaves out padding, and changes a union that has a bool.
        _check_shape(target, value.shape, where)
        raw = np.dtype((np.void, target.itemsize))
        target.view(raw)[...] = np.asarray(value).view(raw)
    elif target.dtype.names and (fields := _by_name(target.dtype, value)) is not None:
        _fill_fields(target, fields, where)
    elif isinstance(value, list) or (isinstance(value, tuple) and not target.dtype.names):
        _fill_items(target, value, where)
    elif target.dtype.names or isinstance(value, Mapping):
        names = target.dtype.names
        wanted = f"a struct of {', '.join(names)}" if names else target.dtype
        raise TypeError(f"{where} is {wanted}, and {_describe(value)} does not fit that")
    elif type(value) in _TAKERS:
        _fill_numbers(target, value, {type(value)}, where)
    elif isinstance(value, (bytes, str)):
        _fill_bytes(target, value, where)
    else:
        try:
            array = np.asarray(value)
        except (TypeError, RuntimeError) as error:  # such as a tensor of bfloat16, or on a GPU
            raise TypeError(
                f"{where} is {target.dtype}, and NumPy cannot read this: {error}"
            ) from None
        _fill_array(target, array, where)


def _fill_items(target: Array, items: list[Any] | tuple[Any, ...], where: str) -> None:
    types = set(map(type, items))
    if types and types <= set(_TAKERS) and not target.dtype.names:
        _fill_numbers(target, items, types, where)
        return
    if target.shape[:1] != (len(items),):
        raise ValueError(f"{where} needs the shape {target.shape}, and has {len(items)} items")
    for index, item in enumerate(items):
        _fill(target[index, ...], item, f"{where}[{index}]")


def _describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype}"
    return f"a tuple of {len(value)}" if isinstance(value, tuple) else f"a {type(value).__name__}"


def to_value(dtype: Dtype, where: str, value: Any) -> Array:
    """One value of `dtype`."""
    target = np.zeros((), dtype)
    _fill(target, value, where)
    return target


def to_messages(dtype: Dtype, where: str, value: Any) -> Array:
    """One value of `dtype`, or a row of them."""
    is_empty = isinstance(value, list) and not value
    shape = (0,) if is_empty else _without(_shape(dtype.base, value), dtype)
    if len(shape) > 1:
        raise ValueError(f"this has the shape {shape} of {where}, and messages have only one axis")
    target = np.zeros(shape, dtype)
    _fill(target, value, where)
    return target


def make_layout(dtype: Dtype, name: str) -> Layout:
    plain, shape = dtype.base, dtype.shape
    while plain.names and len(plain.names) == 1 and plain[0].itemsize == plain.itemsize:
        plain, shape = plain[0].base, shape + plain[0].shape
    if plain.kind == "V":
        plain, shape = dtype.base, dtype.shape
    return Layout(dtype, plain, shape, functools.partial(to_messages, dtype, name))


def to_column(values: Any, count: int, dtype: type[np.integer[Any]], what: str) -> Array | None:
    """Keys, times or lengths: one whole number for all messages, or one for each."""
    if values is None:
        return None
    _refuse_mask(values, what)
    array = np.asarray(values)
    if array.dtype.kind not in "iu" and array.size:
        # NumPy makes floats of a list that has numbers both below 2**63 and above.
        array = np.array(values, object)
        if isinstance(values, np.ndarray) or any(type(each) is not int for each in array.flat):
            raise TypeError(f"{what} are whole numbers, not {np.asarray(values).dtype}")
    if array.shape not in ((), (count,)):
        raise ValueError(f"{what} have the shape {array.shape}, and there are {count} messages")
    if array.size and (array.dtype.kind != "u" or array.dtype != dtype):
        most = np.iinfo(dtype).max
        if int(array.min()) < 0 or int(array.max()) > most:
            raise ValueError(f"{what} are from 0 to {most}")
    return np.require(array, dtype, ["C", "A"]) if array.ndim else np.full(count, array, dtype)
