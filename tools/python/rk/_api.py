"""The C API through ctypes. Its structs, enums and prototypes were read from the headers when the
package was built, so no field or counter is listed here."""

import ctypes
import functools
import json
import math
import operator
import os
import sys
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

# The built parts, which an editable install keeps apart from the source.
FOLDER = next(
    Path(folder) for folder in sys.modules["rk"].__path__ if Path(folder, "_api.json").exists()
)
FOREVER = 2**63 - 1

Type = dict[str, Any]
StrPath = str | os.PathLike[str]

try:
    # It links librk, so the functions of both are found through it.
    _library = ctypes.CDLL(str(next((FOLDER / "lib").glob("librk-safetensors.so.?"))))
except OSError as error:
    raise ImportError(
        f"rk cannot load its library: {error}. It needs libnuma, liburing and Jansson; on Debian "
        "and Ubuntu, run: sudo apt-get install libnuma1 liburing2 libjansson4"
    ) from None

# This comes after the lines above, whose error says what to do about a missing library.
from ._core import Handle, invoke  # noqa: E402

_API = json.loads((FOLDER / "_api.json").read_text())
CONSTANTS: dict[str, int] = _API["constants"]
FLAGS: dict[str, list[str]] = _API["flags"]


def _ctype(layout: Type) -> Any:
    if layout["kind"] == "array":
        return _ctype(layout["of"]) * layout["count"]
    if layout["kind"] == "struct":
        fields = [(name, _ctype(of)) for name, _, of in layout["fields"]]
        struct = type("struct", (ctypes.Structure,), {"_fields_": fields})
        assert ctypes.sizeof(struct) == layout["size"], "public structs have no padding"
        return struct
    if "role" in layout:
        roles = {"char": ctypes.c_char, "string": ctypes.c_char_p, "pointer": ctypes.c_void_p}
        return roles[layout["role"]]
    letter, bits = layout["code"][1], 8 * layout["size"]
    if letter == "f":
        return ctypes.c_double if bits == 64 else ctypes.c_float
    return getattr(ctypes, f"c_{'uint' if letter == 'u' else 'int'}{bits}")


class _Functions:
    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in _API["functions"]:
            raise AttributeError(name)
        result, *parameters = _API["functions"][name]
        function = _library[name]
        function.restype = result and _ctype(result)
        function.argtypes = [_ctype(parameter) for parameter in parameters]
        setattr(self, name, function)
        return function


lib = _Functions()


@functools.cache
def struct_type(name: str) -> Any:
    return _ctype(_API["structs"][name])


@functools.cache
def _fields(struct: str) -> dict[str, Type]:
    return {name: layout for name, _, layout in _API["structs"][struct]["fields"]}


def _words(layout: Type) -> dict[str, int]:
    """An enum's values by their own words, in lower case: "simd" for RK_BACKEND_SIMD."""
    words = zip(*(name.split("_") for name in layout["names"]), strict=False)
    start = sum(len(each[0]) + 1 for each in takewhile(lambda each: len(set(each)) == 1, words))
    return {name[start:].lower(): value for name, value in layout["names"].items()}


def enum_value(enum: str | Type, word: Any, what: str) -> int:
    words = _words(_API["structs"][enum] if isinstance(enum, str) else enum)
    if word not in words:
        raise ValueError(f"{what} is one of {', '.join(map(repr, words))}, not {word!r}")
    return words[word]


def whole_number(value: Any, code: str, what: str) -> int:
    """ctypes would cut a number down to its field without a word."""
    bits = 8 * int(code[2:])
    least = 0 if code[1] == "u" else -(2 ** (bits - 1))
    if not hasattr(value, "__index__"):
        raise TypeError(f"{what} is a whole number, not {value!r}")
    if not least <= (number := operator.index(value)) < least + 2**bits:
        raise ValueError(f"{what} is from {least} to {least + 2**bits - 1}, not {number}")
    return number


def nanoseconds(seconds: float, what: str) -> int:
    if not seconds >= 0:
        raise ValueError(f"{what} is 0 or more seconds, not {seconds!r}")
    if math.isinf(seconds):
        return FOREVER
    # To librk, 0 means the default.
    return min(max(round(float(seconds) * 1e9), int(seconds > 0)), FOREVER)


def text(value: StrPath, what: str) -> bytes:
    if b"\0" in (encoded := os.fsencode(value)):
        raise ValueError(f"{what} may not hold a zero byte")
    return encoded


def _field_value(layout: Type, value: Any, what: str) -> Any:
    if "names" in layout:
        return enum_value(layout, value, what)
    if layout.get("role") == "string":
        return text(value, what)
    return whole_number(value, layout["code"], what)


def options(struct: str, given: dict[str, Any], flags: tuple[str, ...] = (), **own: Any) -> Any:
    """Makes an options struct from keywords. `own` has the fields that the package sets.

    A keyword names a field, or without its _ns gives it in seconds, or sets a flag. `flags` has the
    constants of those, where "RK_SINK_*" stands for all that start so.
    """
    settable = {
        name: layout
        for name, layout in _fields(struct).items()
        if layout.get("role") != "pointer" and name not in ("size", "flags", *own)
    }
    switches = {
        name.removeprefix(start[:-1] if start.endswith("*") else "RK_").lower(): value
        for start in flags
        for name, value in CONSTANTS.items()
        if name == start or (start.endswith("*") and name.startswith(start[:-1]))
    }
    made = struct_type(struct)(**own)
    made.size = ctypes.sizeof(made)
    for name, value in given.items():
        if name not in settable and f"{name}_ns" not in settable and name not in switches:
            known = sorted({name.removesuffix("_ns") for name in settable} | set(switches))
            raise TypeError(f"there is no option {name!r}; there are: {', '.join(known)}")
        if value is None:
            continue
        if name in settable:
            setattr(made, name, _field_value(settable[name], value, name))
        elif name in switches:
            made.flags |= switches[name] if value else 0
        else:
            setattr(made, f"{name}_ns", nanoseconds(value, name))
    return made


def _to_python(layout: Type, value: Any) -> Any:
    if layout["kind"] == "struct":
        return SimpleNamespace(
            **{
                name: _to_python(of, getattr(value, name))
                for name, _, of in layout["fields"]
                if name not in ("size", "reserved")
            }
        )
    if isinstance(value, bytes):
        return os.fsdecode(value)
    if layout["kind"] == "array":
        return [_to_python(layout["of"], item) for item in value]
    if "names" in layout:
        return next((word for word, each in _words(layout).items() if each == value), value)
    return value


def query(struct: str, function: Callable[..., Any], *arguments: Any, then: Any = ()) -> Any:
    """Calls a function that fills a struct after `arguments`. The fields become attributes."""
    result = options(struct, {})
    invoke(function, *arguments, ctypes.byref(result), *then)
    return _to_python(_API["structs"][struct], result)


def open_handle(
    what: str,
    closer: Callable[[int], Any],
    parent: Handle | None,
    function: Callable[..., Any],
    *arguments: Any,
    then: Any = (),
    survives_fork: bool = False,
) -> Handle:
    """Calls a function that gives a pointer after `arguments`."""
    pointer = ctypes.c_void_p()
    invoke(function, *arguments, ctypes.byref(pointer), *then)
    return Handle(pointer.value or 0, what, closer, parent, survives_fork)
