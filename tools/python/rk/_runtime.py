"""Opening, starting and closing a runtime."""

import ctypes
import errno
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from ._actor import Actor
from ._api import lib, open_handle, options, query, text
from ._buffers import bind
from ._calls import CHANNEL_PREFIX, Channels
from ._core import Handle, invoke
from ._errors import Error, NotFound, Timeout
from ._module import ActorType, Module
from ._params import pack_params
from ._snapshot import Snapshot
from ._waiting import Start, wait_for

# Buffers that a stuck handler, or a silent kernel that wakes, may still use.
_never_freed: list[Any] = []


def _close(handle: Handle, buffers: list[Any]) -> None:
    if not handle.is_open:
        return
    _never_freed.append(buffers)
    is_sound = not buffers or query("rk_health", lib.rk_get_health, handle).state != "degraded"
    try:
        is_sound &= handle.close()
    except Error as error:
        is_sound &= error.errno == errno.ENOMSG
        raise
    except BaseException:
        is_sound = False
        raise
    finally:
        if is_sound or not buffers:
            buffers.clear()
            _never_freed[:] = filter(None, _never_freed)


class Runtime:
    """Runs the actors of one module. The options are those of rk_runtime_opts, and `no_control`.

    It is closed by `close`, by the end of a `with`, or once nothing refers to it or to its handles.
    """

    def __init__(self, module: Module, **opts: Any) -> None:
        if not isinstance(module, Module):
            raise TypeError(f"a runtime needs a module of rk.compile or rk.load, not {module!r}")
        made = options("rk_runtime_opts", opts, ("RK_NO_CONTROL",))
        self.module = module
        self._handle = open_handle(
            "runtime", lib.rk_close, None, lib.rk_open, module._handle, ctypes.byref(made)
        )
        self._buffers: list[Any] = []
        weakref.finalize(self, _close, self._handle, self._buffers)
        self._device, self._has_folder = made.device, bool(made.snapshot_dir)
        self._start = Start(False)
        self._channels: dict[str, Channels] = {}

    def _type(self, name: str) -> ActorType:
        if name not in self.module.types:
            known = ", ".join(self.module.types)
            raise NotFound(errno.ENOENT, f"the module has no type {name!r}; it has {known}")
        return self.module.types[name]

    def _actor_options(
        self, type: ActorType, params: Any, buffers: Any, opts: dict[str, Any]
    ) -> tuple[Any, Any]:
        """rk_actor_opts, and what it points at."""
        packed = b"" if params is None else pack_params(type.params_dtype, params)
        bindings, owners = bind([] if buffers is None else buffers, self._device)
        made = options(
            "rk_actor_opts",
            opts,
            params=ctypes.cast(ctypes.c_char_p(packed or None), ctypes.c_void_p),
            params_size=len(packed),
            buffers=ctypes.addressof(bindings) if bindings else None,
            buffer_count=len(bindings),
        )
        self._buffers += owners
        return made, (packed, bindings)

    def spawn(
        self, type: str, /, *, params: Any = None, buffers: list[Any] | None = None, **opts: Any
    ) -> Actor:
        """Makes an actor. The other options are those of rk_actor_opts.

        `params` is a dict of arrays or the path of a safetensors file. Each of `buffers` is an
        array on the host or on the GPU, or a pair of both.
        """
        made, _pointed_at = self._actor_options(self._type(type), params, buffers, opts)
        pointer = ctypes.c_void_p()
        arguments = text(type, "a type"), ctypes.byref(made), ctypes.byref(pointer)
        invoke(lib.rk_spawn, self._handle, *arguments)
        actor = Actor(self, pointer.value or 0, self._type(type))
        if opts.get("spread") == "ordered" and made.shards > 1:
            actor._channels.refusal = (
                "an ordered actor has one feed, and so takes no call() or map(); with "
                "spread='evenly', map() puts the outputs in order by itself"
            )
        return actor

    def spawn_window(
        self, type: str, /, *, params: Any = None, actor: dict[str, Any] | None = None, **opts: Any
    ) -> tuple[Actor, Actor]:
        """Makes a window, and returns the actors that take its messages and give its results.

        The options are those of rk_window_opts, and `actor` has those of `spawn`.
        """
        types = self._type(f"{type}_in"), self._type(type)
        inner, _pointed_at = self._actor_options(types[1], params, None, actor or {})
        made = options("rk_window_opts", opts, ("RK_WINDOW_*",), actor=ctypes.addressof(inner))
        pointers = ctypes.c_void_p(), ctypes.c_void_p()
        arguments = text(type, "a type"), ctypes.byref(made), *map(ctypes.byref, pointers)
        invoke(lib.rk_spawn_window, self._handle, *arguments)
        first, last = (Actor(self, pointers[at].value or 0, types[at]) for at in (0, 1))
        first._note_connection(last)
        return first, last

    def start(self) -> None:
        """Lets handlers run. What was sent before waits in the rings."""
        invoke(lib.rk_start, self._handle)
        self._start.has_happened = True

    def wait_for_streams(self, timeout: float | None = None) -> None:
        """Waits until every source and sink has ended, and raises the first one's error."""
        wait_for(lib.rk_streams_wait, self._handle, timeout=timeout, start=self._start)

    def snapshot(self) -> Snapshot:
        for channels in list(self._channels.values()):
            if any(each._is_this_threads() and each._kept_messages for each in channels.readers):
                raise Error(
                    errno.EBUSY,
                    "a receiver holds outputs in memory, which the snapshot would count as read; "
                    "receive them first",
                )
        return Snapshot._open(lib.rk_snapshot_take, self._handle)

    def restore(self, snapshot: Snapshot) -> None:
        """Call it before `start`, once the same actors, connections and handles are there."""
        for link in snapshot.links():
            if (
                link.name.startswith(CHANNEL_PREFIX)
                and link.to in self._channels
                and not link.ended
            ):
                self._channels[link.to].stand_in(link.name)
        invoke(lib.rk_restore, self._handle, snapshot._handle)
        for channels in self._channels.values():
            if not channels.are_kept:
                channels.close_idle()

    def stats(self) -> Any:
        """The fields of rk_runtime_stats."""
        return query("rk_runtime_stats", lib.rk_get_runtime_stats, self._handle)

    def events(self, after: int = 0) -> list[Any]:
        """The events still kept whose number is above `after`: the fields of rk_event."""
        found: list[Any] = []
        try:
            while True:
                after = found[-1].number if found else max(after, 0)
                found.append(query("rk_event", lib.rk_get_event, self._handle, after))
        except Timeout:
            return found

    @contextmanager
    def gpu_suspended(self, timeout: float | None = None) -> Iterator[None]:
        """Keeps rk's kernel off the GPU, as while the program frees device memory."""
        wait_for(lib.rk_gpu_suspend, self._handle, timeout=timeout, start=Start(True))
        try:
            yield
        finally:
            invoke(lib.rk_gpu_resume, self._handle)

    def close(self) -> None:
        """Lets the actors handle what they accepted, and frees everything.

        Waits in other threads raise Closed. It raises for losses that no call has told of.
        """
        _close(self._handle, self._buffers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, in_flight: BaseException | None, trace: object) -> None:
        try:
            self.close()
        except Error as error:
            if in_flight is None:
                raise
            warnings.warn(f"in closing the runtime: {error}", RuntimeWarning, stacklevel=2)
