"""Reading C types from a library's debugging information, as values that JSON can hold.

A type is a dict with a `kind` and a `size`:
  number  `code` is NumPy's. An enum also has `names`, and a pointer and a char have a `role`
  array   `count` times the type `of`
  struct  `fields` has a name, an offset and a type for each; those of a union overlap
  opaque  what NumPy cannot express
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

Type = dict[str, Any]
Entry = Any

_ALIASES = {f"DW_TAG_{tag}" for tag in ("typedef", "const_type", "volatile_type", "atomic_type")}
_RECORDS = {f"DW_TAG_{tag}_type" for tag in ("structure", "union", "class")}
# NumPy's letter for each DW_ATE_ encoding.
_LETTERS = {2: "b", 3: "c", 4: "f", 5: "i", 6: "i", 7: "u", 8: "u", 16: "u"}
_BIG_ENDIAN = 1
# Other floating-point types, such as __bf16 and _Float128, have the sizes of these.
_FLOATS = {"_Float16", "__fp16", "float", "_Float32", "double", "_Float64", "long double"}


def _value(entry: Entry, attribute: str, default: Any = None) -> Any:
    found = entry.attributes.get(f"DW_AT_{attribute}")
    return default if found is None else found.value


def _name(entry: Entry) -> str:
    return bytes(_value(entry, "name", b"")).decode(errors="replace")


def _target(entry: Entry) -> Entry:
    """The type that an entry refers to, past typedefs and qualifiers; None for void."""
    while "DW_AT_type" in entry.attributes:
        entry = entry.get_DIE_from_attribute("DW_AT_type")
        if entry.tag not in _ALIASES:
            return entry
    return None


def _opaque(size: int) -> Type:
    return {"kind": "opaque", "size": size}


def _number(entry: Entry) -> Type:
    name, size = _name(entry), _value(entry, "byte_size")
    letter = _LETTERS.get(_value(entry, "encoding"))
    known = {"f": name in _FLOATS, "c": size in (8, 16), "b": size == 1}
    if not letter or not known.get(letter, size <= 8) or "DW_AT_bit_size" in entry.attributes:
        return _opaque(size)
    order = ">" if _value(entry, "endianity") == _BIG_ENDIAN else "<"
    number = {"kind": "number", "size": size, "code": f"{order}{letter}{size}"}
    return number | ({"role": "char"} if name == "char" else {})


def _enumerators(entry: Entry) -> dict[str, int]:
    return {_name(child): _value(child, "const_value") for child in entry.iter_children()}


def _enum(entry: Entry) -> Type:
    base = _target(entry)
    number = _number(base) if base else _opaque(_value(entry, "byte_size"))
    return number | {"names": _enumerators(entry)}


def _array(entry: Entry) -> Type:
    layout = describe(_target(entry))
    for axis in reversed(list(entry.iter_children())):
        count = _value(axis, "count", _value(axis, "upper_bound", -1) + 1)
        layout = {"kind": "array", "size": count * layout["size"], "count": count, "of": layout}
    # A vector of three is as large as one of four.
    size = _value(entry, "byte_size", layout["size"])
    return layout if size == layout["size"] else _opaque(size)


def _record(entry: Entry) -> Type:
    size = _value(entry, "byte_size", 0)
    fields: list[list[Any]] = []
    for member in entry.iter_children():
        is_static = "DW_AT_declaration" in member.attributes
        if member.tag not in ("DW_TAG_member", "DW_TAG_inheritance") or is_static:
            continue
        offset = _value(member, "data_member_location", 0)
        if "DW_AT_bit_size" in member.attributes or not isinstance(offset, int):
            return _opaque(size)
        layout = describe(_target(member))
        if _name(member):
            fields.append([_name(member), offset, layout])
        elif layout["kind"] == "struct":  # a base class, or an anonymous struct or union
            fields += [[name, offset + inner, of] for name, inner, of in layout["fields"]]
        else:
            return _opaque(size)
    fields = [field for field in fields if field[2]["size"]]
    if len({name for name, _, _ in fields}) < len(fields):  # a member hides one of a base class
        return _opaque(size)
    return {"kind": "struct", "size": size, "fields": fields}


def _pointer(entry: Entry) -> Type:
    target = _target(entry)
    role = "string" if target is not None and _name(target) == "char" else "pointer"
    return {"kind": "number", "size": 8, "code": "<u8", "role": role}


def describe(entry: Entry) -> Type:
    if entry.tag in _RECORDS and _name(entry) == "rk_complex":
        return {"kind": "number", "size": 8, "code": "<c8"}
    if entry.tag in _RECORDS:
        return _record(entry)
    reader = {
        "DW_TAG_base_type": _number,
        "DW_TAG_enumeration_type": _enum,
        "DW_TAG_array_type": _array,
        "DW_TAG_pointer_type": _pointer,
    }.get(entry.tag)
    return reader(entry) if reader else _opaque(_value(entry, "byte_size", 0))


class Types:
    """What some compilation units declare outside their functions."""

    def __init__(self, entries: list[Entry]) -> None:
        self.typedefs = {_name(each): each for each in entries if each.tag == "DW_TAG_typedef"}
        self._functions = {_name(each): each for each in entries if each.tag == "DW_TAG_subprogram"}
        self._enums = [each for each in entries if each.tag == "DW_TAG_enumeration_type"]

    def named(self, name: str) -> Type | None:
        return describe(_target(self.typedefs[name])) if name in self.typedefs else None

    def pointed_at(self, function: str, parameter: str) -> Type | None:
        entry = self._functions.get(function)
        for child in entry.iter_children() if entry else ():
            if child.tag == "DW_TAG_formal_parameter" and _name(child) == parameter:
                return describe(_target(_target(child)))
        return None

    def signature(self, typedef: str) -> list[Type | None]:
        """The result of a function type, and then its parameters."""
        function = _target(self.typedefs[typedef])
        types = map(_target, [function, *function.iter_children()])
        return [None if entry is None else describe(entry) for entry in types]

    def constants(self) -> dict[str, int]:
        return {name: value for each in self._enums for name, value in _enumerators(each).items()}


@contextmanager
def open_types(library: Path, variable: str | None = None) -> Iterator[Types]:
    """With `variable`, reads only the unit that defines it, as others may reuse its names."""
    with library.open("rb") as file:
        elf = ELFFile(file)
        chosen: list[Entry] = []
        has_types = elf.get_section_by_name(".debug_info") is not None
        for unit in elf.get_dwarf_info().iter_CUs() if has_types else ():
            entries = list(unit.get_top_DIE().iter_children())
            if variable is None or any(
                each.tag == "DW_TAG_variable" and _name(each) == variable for each in entries
            ):
                chosen += entries
        yield Types(chosen)
