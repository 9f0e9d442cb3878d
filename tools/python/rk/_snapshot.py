"""Snapshots: consistent cuts of a runtime."""

import ctypes
import weakref
from typing import Any, Self

from ._api import StrPath, lib, open_handle, query, text
from ._core import Handle, invoke
from ._endpoints import Receiver, Sender


class Snapshot:
    """A cut in memory, from `Runtime.snapshot` or `Snapshot.load`. It outlives its runtime."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        weakref.finalize(self, handle.close)

    @classmethod
    def _open(cls, function: Any, argument: Any) -> Self:
        free = lib.rk_snapshot_free
        return cls(open_handle("snapshot", free, None, function, argument, survives_fork=True))

    @classmethod
    def load(cls, path: StrPath) -> Self:
        return cls._open(lib.rk_snapshot_load, text(path, "a path"))

    def save(self, path: StrPath, note: bytes = b"") -> None:
        """Replaces the file atomically. The `note` is the program's own."""
        note = memoryview(note).tobytes()
        invoke(lib.rk_snapshot_save, self._handle, text(path, "a path"), note, len(note))

    @property
    def note(self) -> bytes:
        """The note that it was loaded with."""
        size = ctypes.c_size_t()
        address = invoke(lib.rk_snapshot_note, self._handle, ctypes.byref(size))
        return ctypes.string_at(address, size.value) if size.value else b""

    def position(self, endpoint: Sender | Receiver) -> Any:
        """How much of a sender's or a receiver's stream it covers: the fields of rk_position."""
        function = (
            lib.rk_snapshot_sent if isinstance(endpoint, Sender) else lib.rk_snapshot_received
        )
        return query("rk_position", function, self._handle, endpoint._handle)

    def links(self) -> list[Any]:
        """Its senders, connections and receivers: the fields of rk_snapshot_link_info."""
        count = query("rk_snapshot_info", lib.rk_snapshot_describe, self._handle).links
        return [
            query("rk_snapshot_link_info", lib.rk_snapshot_link, self._handle, at)
            for at in range(count)
        ]
