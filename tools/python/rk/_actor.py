"""Actors of this process."""

import ctypes
import functools
import itertools
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._api import StrPath, lib, open_handle, options, query, text
from ._calls import Callee, Channels
from ._convert import Array, Dtype, make_layout, to_column
from ._core import Handle, invoke
from ._endpoints import Receiver, Sender
from ._errors import Error, Timeout
from ._module import ActorType
from ._params import pack_params
from ._streams import Sink, Source
from ._waiting import wait

if TYPE_CHECKING:
    from ._runtime import Runtime

SENDER_FLAGS = ("RK_EVENT_TIME",)


def _open(actor: Handle, side: str, opts: Any) -> Handle:
    opener, closer = getattr(lib, f"rk_{side}_open"), getattr(lib, f"rk_{side}_close")
    return open_handle(side, closer, actor, opener, actor, ctypes.byref(opts))


class Actor(Callee):
    """A running actor, from `Runtime.spawn`."""

    def __init__(self, runtime: "Runtime", pointer: int, type: ActorType) -> None:
        # Only the closing of the runtime frees an actor's handle.
        self._runtime, self._handle = runtime, Handle(pointer, "actor", bool, runtime._handle)
        stats = self.stats()
        opener = functools.partial(_open, self._handle)
        super().__init__(stats.name, Channels(opener, type, runtime._start, stats.shards > 1))
        self._numbers = {"sender": itertools.count(1), "receiver": itertools.count(1)}
        self._upstream: list[Actor] = []
        runtime._channels[self.name] = self._channels

    def __repr__(self) -> str:
        return f"<rk.Actor {self.name}>"

    @property
    def params_dtype(self) -> Dtype | None:
        return self.type.params_dtype

    @property
    def state_dtype(self) -> Dtype | None:
        return self.type.state_dtype

    def _options(self, side: str, given: dict[str, Any], flags: tuple[str, ...] = ()) -> Any:
        # librk's own default names would count channels too, and so vary from run to run.
        name = f"{side}-{next(self._numbers[side])}"
        return options(f"rk_{side}_opts", given | {"name": given.get("name") or name}, flags)

    def _close_when_dropped(self, endpoint: object, close: Callable[[], Any]) -> None:
        # With a snapshot folder, closing one ends a stream for good, or saves the last snapshot.
        if not self._runtime._has_folder:
            weakref.finalize(endpoint, close).atexit = False

    def sender(self, port: int = 0, **opts: Any) -> Sender:
        """Opens a sender. The options are those of rk_sender_opts, and `event_time`."""
        made = self._options("sender", opts | {"port": port}, SENDER_FLAGS)
        handle = _open(self._handle, "sender", made)
        self._channels.note_sender(handle)
        close = functools.partial(self._channels.close_sender, handle)
        sender = Sender(self, handle, self.type.inputs[port], self._channels.start, close)
        sender._params_dtype = self.params_dtype
        if not self._runtime._has_folder:  # whose snapshots would count outputs in memory as read
            sender._pace = self._channels.pace_send
        self._close_when_dropped(sender, close)
        return sender

    def receiver(self, port: int = 0, **opts: Any) -> Receiver:
        """Opens a receiver. The options are those of rk_receiver_opts."""
        handle = _open(self._handle, "receiver", self._options("receiver", opts | {"port": port}))
        receiver = Receiver(
            self, handle, self.type.outputs[port], self._channels.start, handle.close
        )
        self._channels.readers.add(receiver)
        self._close_when_dropped(receiver, handle.close)
        return receiver

    def connect(self, to: "Actor", **opts: Any) -> "Actor":
        """Gives `to` a copy of every output, and returns it. The options are rk_connect_opts'."""
        made = options("rk_connect_opts", opts)
        invoke(lib.rk_connect, self._handle, to._handle, ctypes.byref(made))
        self._note_connection(to)
        return to

    def _note_connection(self, to: "Actor") -> None:
        self._channels.downstream.append(to._channels)
        to._channels.note_other_feed()
        to._upstream.append(self)

    def _open_stream(self, kind: str, side: str, where: Any, opts: dict[str, Any]) -> Handle:
        own: dict[str, Any] = {name: opts.pop(name, None) for name in ("port", "capacity", "name")}
        inner = self._options(side, own)
        flags = (f"RK_{kind.upper()}_*", "RK_STREAM_*")
        pointer: dict[str, Any] = {side: ctypes.addressof(inner)}
        made = options(f"rk_{kind}_opts", opts, flags, **pointer)
        where = where.fileno() if hasattr(where, "fileno") else where
        is_fd = isinstance(where, int)
        opener = getattr(lib, f"rk_{kind}_open_fd" if is_fd else f"rk_{kind}_open")
        arguments = self._handle, where if is_fd else text(where, "an address"), ctypes.byref(made)
        return open_handle(kind, getattr(lib, f"rk_{kind}_close"), self._handle, opener, *arguments)

    def source(self, address: StrPath | int, **opts: Any) -> Source:
        """Feeds the actor from an address or a descriptor. The options are rk_source_opts'."""
        handle = self._open_stream("source", "sender", address, opts)
        self._channels.note_other_feed()
        return Source(self, handle, self._channels.start)

    def sink(self, address: StrPath | int, **opts: Any) -> Sink:
        """Writes the outputs to an address or a descriptor. The options are rk_sink_opts'."""
        handle = self._open_stream("sink", "receiver", address, opts)
        return Sink(self, handle, self._channels.start)

    def set_params(self, params: Any) -> None:
        """Replaces the params for every message not yet handled."""
        packed = pack_params(self.params_dtype, params)
        invoke(lib.rk_set_params, self._handle, packed, len(packed))

    def _state_dtype(self) -> Dtype:
        if self.state_dtype is None:
            raise TypeError(f"the actor type '{self.type.name}' has no state")
        return self.state_dtype

    def export_state(self) -> tuple[Array, Array]:
        """The keys in rising order, and a copy of their states."""
        dtype = self._state_dtype()
        data = _core.export_state(self._handle, make_layout(dtype, "state"))
        rows = np.frombuffer(data, [("key", np.uint64), ("state", np.void, dtype.itemsize)])
        rows = rows.take(np.argsort(rows["key"]))
        return rows["key"].copy(), np.frombuffer(bytearray(rows["state"].tobytes()), dtype)

    def import_state(self, keys: Any, states: Any) -> None:
        size = self._state_dtype().itemsize
        array = make_layout(self._state_dtype(), "state").pack(states)
        count = array.nbytes // size
        column = to_column(keys, count, np.uint64, "keys")
        if column is None:
            raise TypeError("each state needs its key")
        addresses = column.ctypes.data, array.ctypes.data
        invoke(lib.rk_import_state, self._handle, *addresses, size, count)

    def take_dead_letter(self) -> Any:
        """The fields of rk_dead_letter and the `message`, or None if there is none."""
        data = np.zeros(max(port.dtype.itemsize for port in self.type.inputs.values()), np.uint8)
        try:
            letter = query(
                "rk_dead_letter",
                lib.rk_take_dead_letter,
                self._handle,
                data.ctypes.data,
                data.nbytes,
            )
        except Timeout:
            return None
        letter.message = np.frombuffer(data, self.type.inputs[letter.port].dtype, count=1)[0]
        return letter

    def stats(self) -> Any:
        """The fields of rk_actor_stats."""
        return query("rk_actor_stats", lib.rk_get_actor_stats, self._handle)

    def _count_offered(self) -> int:
        """The messages that it and the actors upstream were sent."""
        with suppress(Error):  # a stopped actor may have been freed
            return int(self.stats().messages_offered) + sum(
                map(Actor._count_offered, self._upstream)
            )
        return 0

    def drain(self, timeout: float | None = None) -> None:
        """Waits until it and the actors upstream have handled everything sent so far."""
        offered = 0

        def pace(last_ns: int) -> int:
            # Each attempt also waits for what was sent since the last. So while messages keep
            # coming, attempts grow until one outlasts the queue.
            nonlocal offered
            before, offered = offered, self._count_offered()
            return 2 * last_ns if before and offered != before else _core.SLICE_NS

        attempt = functools.partial(invoke, lib.rk_drain, self._handle)
        wait(attempt, timeout, self._channels.start, pace)

    def pause(self) -> None:
        invoke(lib.rk_pause, self._handle)

    def resume(self) -> None:
        invoke(lib.rk_resume, self._handle)

    def move(self, device: str) -> None:
        """Carries it, with its state and its queued messages, to "cuda:1", "simd" or a list."""
        invoke(lib.rk_move_to, self._handle, text(device, "a device"))

    def stop(self) -> None:
        """Ends its stream now. What is queued counts as dropped, so drain it first."""
        invoke(lib.rk_stop, self._handle)
        self._channels.note_other_feed()
        if self._runtime._channels.get(self.name) is self._channels:
            del self._runtime._channels[self.name]
