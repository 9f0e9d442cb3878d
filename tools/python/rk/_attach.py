"""Actors of another process."""

import ctypes
import errno
import functools
import weakref
from typing import Any, Self

import numpy as np

from ._actor import SENDER_FLAGS
from ._api import lib, nanoseconds, open_handle, options, query, text, whole_number
from ._calls import Callee, Channels
from ._core import Handle
from ._endpoints import Receiver, Sender
from ._errors import Error
from ._module import ActorType, Module, Port
from ._waiting import Start


class _Address:
    def __init__(self, runtime: str, actor: str, timeout: float) -> None:
        self.names = text(runtime, "a name"), text(actor, "a name")
        self.timeout_ns = nanoseconds(timeout, "a timeout")

    def raw_port(self, side: str, port: int) -> Port:
        function = lib.rk_input_type if side == "sender" else lib.rk_output_type
        port = whole_number(port, "<u4", "a port")
        found = query("rk_port_type", function, *self.names, port, then=[self.timeout_ns])
        return Port(found.name, np.dtype((np.void, found.bytes)))

    def port(self, type: ActorType, side: str, port: int) -> Port:
        known = type.inputs if side == "sender" else type.outputs
        return known.get(port) or self.raw_port(side, port)

    def open(self, type: ActorType, side: str, opts: Any) -> Handle:
        port = self.port(type, side, opts.port)
        opener, closer = getattr(lib, f"rk_{side}_attach"), getattr(lib, f"rk_{side}_close")
        arguments = *self.names, port.name.encode(), port.dtype.itemsize, ctypes.byref(opts)
        return open_handle(side, closer, None, opener, *arguments, then=[self.timeout_ns])


class RemoteActor(Callee):
    """An actor of another process, from `rk.attach`."""

    def __init__(self, name: str, address: _Address, type: ActorType) -> None:
        opener = functools.partial(address.open, type)
        super().__init__(name, Channels(opener, type, Start(True), needs_tags=True))
        self._address = address
        weakref.finalize(self, self._channels.close_idle)

    def sender(self, port: int = 0, **opts: Any) -> Sender:
        made = options("rk_sender_opts", opts | {"port": port}, SENDER_FLAGS)
        type = self._address.port(self.type, "sender", port)
        handle = self._channels.opener("sender", made)
        sender = Sender(self, handle, type, self._channels.start, handle.close)
        sender._params_dtype, sender._pace = self.type.params_dtype, self._channels.pace_send
        weakref.finalize(sender, handle.close)
        return sender

    def receiver(self, port: int = 0, **opts: Any) -> Receiver:
        made = options("rk_receiver_opts", opts | {"port": port})
        type = self._address.port(self.type, "receiver", port)
        handle = self._channels.opener("receiver", made)
        receiver = Receiver(self, handle, type, self._channels.start, handle.close)
        self._channels.readers.add(receiver)
        weakref.finalize(receiver, handle.close)
        return receiver

    def close(self) -> None:
        """Closes what `call` and `map` have opened, which keeps the actor's stream from ending."""
        self._channels.are_kept = False
        self._channels.refusal = "the remote actor is closed"
        self._channels.close_idle()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _find_type(module: Module, actor: str, *ports: Port) -> ActorType:
    def facts(*ports: Port) -> list[tuple[str, int]]:
        return [(port.name, port.dtype.itemsize) for port in ports]

    fitting = {
        name: type
        for name, type in module.types.items()
        if facts(type.inputs[0], type.outputs[0]) == facts(*ports)
    }
    if actor in fitting or len(fitting) == 1:
        return fitting.get(actor) or fitting.popitem()[1]
    takes, gives = (f"{name} of {size} bytes" for name, size in facts(*ports))
    raise Error(
        errno.EPROTOTYPE,
        f"actor '{actor}' takes {takes} and gives {gives}, and "
        + ("so do several types; pass one of module.types" if fitting else "no type here does"),
    )


def attach(
    runtime: str, actor: str, types: Module | ActorType | None = None, timeout: float = 5.0
) -> RemoteActor:
    """Reaches an actor of a running process by the names of its runtime and itself.

    The dtypes come from `types`. Without it, messages are raw bytes.
    """
    address = _Address(runtime, actor, timeout)
    takes, gives = address.raw_port("sender", 0), address.raw_port("receiver", 0)
    if isinstance(types, Module):
        types = _find_type(types, actor, takes, gives)
    if types is not None:
        return RemoteActor(actor, address, types)
    remote = RemoteActor(
        actor, address, ActorType("", False, 1, 0, None, None, {0: takes}, {0: gives})
    )
    remote._channels.refusal = "call() and map() need the actor's type; give attach() its module"
    return remote
