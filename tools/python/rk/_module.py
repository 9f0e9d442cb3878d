"""Loaded modules, and the dtypes of their actor types."""

import errno
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._api import StrPath, Type, lib, open_handle, query, text
from ._convert import Dtype, make_layout
from ._core import Handle
from ._errors import Error

#: The C type of each actor type's "params", "state", "in0" and so on, under "TYPE_rk_in0".
Layouts = dict[str, Type]


def _to_dtype(layout: Type) -> Dtype:
    if layout["kind"] == "number":
        return np.dtype(str(layout["code"]))
    if layout["kind"] == "array" and layout["of"].get("role") == "char":
        return np.dtype(f"S{layout['count']}")
    if layout["kind"] == "array":
        item = _to_dtype(layout["of"])
        return np.dtype((item.base, (layout["count"], *item.shape)))
    if not layout.get("fields"):
        return np.dtype((np.void, layout["size"]))
    names, offsets, fields = zip(*layout["fields"], strict=True)
    formats = [_to_dtype(field) for field in fields]
    return np.dtype(
        {"names": names, "formats": formats, "offsets": offsets, "itemsize": layout["size"]}
    )


class Port:
    """The type of the messages of one input or output."""

    def __init__(self, name: str, dtype: Dtype) -> None:
        self.name, self.dtype, self.layout = name, dtype, make_layout(dtype, name)

    def __repr__(self) -> str:
        return f"{self.name}: {self.dtype}"


@dataclass(frozen=True)
class ActorType:
    """An actor type of a module. A dtype is None for `rk_none`."""

    name: str
    is_team: bool
    max_outputs: int
    buffers: int
    params_dtype: Dtype | None
    state_dtype: Dtype | None
    inputs: dict[int, Port]
    outputs: dict[int, Port]

    @property
    def in_dtype(self) -> Dtype:
        return self.inputs[0].dtype

    @property
    def out_dtype(self) -> Dtype:
        return self.outputs[0].dtype


def _values(info: Any) -> dict[str, Any]:
    ports = {f"in{at}": port for at, port in enumerate(info.inputs)}
    ports |= {f"out{at}": port for at, port in enumerate(info.outputs)}
    named = {role: port for role, port in ports.items() if port.name}
    return {"params": info.params, "state": info.state} | named


def _read_layouts(path: Path, module: str, infos: list[Any]) -> Layouts:
    from ._dwarf import open_types  # slow to import, and a cached module does without it

    layouts = {}
    with open_types(path, module) as types:
        for info in infos:
            for role, value in _values(info).items():
                # device/define.h names these typedefs and functions. Only input 0 has a typedef,
                # and a compiler may leave out a typedef that nothing uses.
                name = f"{info.name}_rk_{role}"
                layout = types.named(name)
                if not layout and role.startswith("in"):
                    layout = types.pointed_at(f"{info.name}_rk_body_{role[-1]}", "in")
                layout = layout or types.named(value.name)
                if not layout and role in ("in1", "in2", "in3") and types.typedefs:
                    # clang drops a handler that does nothing, and with it the type of its input.
                    layout = {"kind": "opaque", "size": value.bytes}
                if not layout or layout["size"] != value.bytes:
                    raise Error(
                        errno.ENOEXEC,
                        f"{path} does not describe the type {value.name} of '{info.name}'; build "
                        "it with -g -fno-eliminate-unused-debug-types, and do not strip it",
                    )
                layouts[name] = layout
    return layouts


def _make_type(info: Any, layouts: Layouts) -> ActorType:
    values = _values(info)
    dtypes = {role: _to_dtype(layouts[f"{info.name}_rk_{role}"]) for role in values}

    def ports(side: str) -> dict[int, Port]:
        roles = [role for role in values if role.startswith(side)]
        return {int(role[-1]): Port(values[role].name, dtypes[role]) for role in roles}

    return ActorType(
        name=info.name,
        is_team=bool(info.is_team),
        max_outputs=info.max_outputs,
        buffers=info.buffers,
        params_dtype=None if info.params.name == "rk_none" else dtypes["params"],
        state_dtype=None if info.state.name == "rk_none" else dtypes["state"],
        inputs=ports("in"),
        outputs=ports("out"),
    )


class Module:
    """A loaded module, from `rk.compile` or `rk.load`. `types` has its actor types by name."""

    def __init__(self, path: Path, name: str | None, layouts: Layouts | None = None) -> None:
        self.path = path
        self._handle: Handle = open_handle(
            "module",
            lib.rk_module_unload,
            None,
            lib.rk_module_load,
            text(path, "a path"),
            name and text(name, "a name"),
            survives_fork=True,
        )
        weakref.finalize(self, self._handle.close)
        about = query("rk_module_info", lib.rk_module_describe, self._handle)
        self.name: str = about.name
        self.has_gpu_code = bool(about.has_gpu_code)
        infos = [
            query("rk_type_info", lib.rk_module_type, self._handle, at) for at in range(about.types)
        ]
        self._layouts = layouts or _read_layouts(path, self.name, infos)
        self.types = {info.name: _make_type(info, self._layouts) for info in infos}

    def __repr__(self) -> str:
        return f"<rk.Module {self.name}: {', '.join(self.types)}>"


def load(path: StrPath, name: str | None = None) -> Module:
    """Loads a shared library that was built with -g. `name` chooses among several modules."""
    return Module(Path(path), name)
