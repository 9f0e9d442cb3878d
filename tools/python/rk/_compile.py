"""Compiling modules, and the cache that keeps them.

A module's *key* is the hash of the commands and of every file that the host's compiler reads.
KEY.inputs lists the files that nvcc read, which takes it seconds to find out. The folder of a built
module is named by the key and their hash, so no path ever holds two versions.
"""

import fcntl
import hashlib
import json
import os
import re
import shutil
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ._api import StrPath, lib
from ._errors import CompileError
from ._module import Module
from ._toolchain import gpu_compiler, host_compiler, run

_COMPILERS_READ = re.compile(r"NVCC_\w+|CPATH|C(PLUS)?_INCLUDE_PATH|LIBRARY_PATH")
_NVCC_ADVICE = "\nWith gpu=False, the module is built for SIMD workers only."


def _cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()
    folder = Path(os.environ.get("RK_CACHE_DIR") or Path(home, "rk")).absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _hash(settings: object, files: Iterable[StrPath]) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for file in files:
        is_file = os.path.isfile(file)  # noqa: PTH113 (Path's raises for a very long flag)
        digest.update(hashlib.sha256(Path(file).read_bytes()).digest() if is_file else b"missing")
    return digest.hexdigest()[:32]


def _inputs(command: list[str], advice: str = "") -> list[str]:
    """The files that a compiler would read, from the rule that it writes for make."""
    rule = run([*command, "-M", "-MT", "module"], advice).stdout.replace("\\\n", " ")
    words = re.findall(r"(?:\\[ #]|\S)+", rule.partition(":")[2])
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # closing would leave it to a forked child


class _Build:
    def __init__(
        self, source: Path, gpu: bool | None, flags: list[str], nvcc_flags: list[str]
    ) -> None:
        host, host_version = host_compiler(source)
        nvcc, nvcc_version = gpu_compiler(gpu)
        shared = [flag for flag in flags if flag.startswith(("-I", "-D", "-U"))]
        self.source = source
        self.host = [*host, str(source), *flags]
        self.nvcc = nvcc and [*nvcc, *shared, *nvcc_flags]
        # The package's own code counts too, as it describes the types.
        own = [str(Path(__file__).with_name(name)) for name in ("_dwarf.py", "_module.py")]
        self.other_files = [*flags, *nvcc_flags, *own]
        self.settings = (
            (self.host, host_version, self.nvcc, nvcc_version, lib.rk_version()),
            sorted(item for item in os.environ.items() if _COMPILERS_READ.fullmatch(item[0])),
        )

    def key(self) -> str:
        files = _inputs(self.host)
        return _hash((self.settings, files), [*files, *self.other_files])

    def gpu_inputs(self) -> list[str]:
        scan = [flag for flag in self.nvcc if flag != "--fatbin" and ",code=sm_" not in flag]
        return _inputs([*scan, str(self.source)], _NVCC_ADVICE) if scan else []

    def make(self, folder: Path) -> None:
        host, said = [*self.host, "-o", str(folder / "module.so"), "-lm"], ""
        if self.nvcc:
            # The host's compiler finds most mistakes, and much sooner.
            run([*self.host, "-fsyntax-only"])
            fatbin = folder / "module.fatbin"
            said = run([*self.nvcc, "-o", str(fatbin), str(self.source)], _NVCC_ADVICE).stderr
            host.append(f'-DRK_FATBIN="{fatbin}"')
        if said := said + run(host).stderr:
            warnings.warn(f"in compiling {self.source}:\n{said}", stacklevel=4)
        (folder / "module.fatbin").unlink(missing_ok=True)


def _load(folder: Path, name: str | None) -> Module:
    types = folder / f"types-{_hash(name, ())}.json"
    with suppress(FileNotFoundError, json.JSONDecodeError):
        return Module(folder / "module.so", name, json.loads(types.read_text()))
    module = Module(folder / "module.so", name)
    types.write_text(json.dumps(module._layouts))
    return module


def _provide(build: _Build, cache: Path, key: str) -> Path | None:
    """The built module's folder, or None if a file changed while it was compiled."""
    listing = cache / f"{key}.inputs"
    with suppress(FileNotFoundError, json.JSONDecodeError):
        folder = cache / _hash(key, json.loads(listing.read_text()))
        if (folder / "module.so").exists():
            return folder
    gpu_inputs = build.gpu_inputs()
    folder = cache / _hash(key, gpu_inputs)
    with tempfile.TemporaryDirectory(prefix="draft-", dir=cache) as draft:
        build.make(Path(draft))
        if folder.name != _hash(build.key(), gpu_inputs):
            return None
        folder.mkdir(exist_ok=True)
        if not (folder / "module.so").exists():
            with (Path(draft) / "module.so").open("rb") as library:
                os.fsync(library.fileno())
            shutil.move(Path(draft) / "module.so", folder)
    listing.write_text(json.dumps(gpu_inputs))
    return folder


def compile(
    source: StrPath,
    *,
    gpu: bool | None = None,
    flags: Sequence[StrPath] = (),
    nvcc_flags: Sequence[str] = (),
    name: str | None = None,
) -> Module:
    """Compiles a C or C++ file of actors and loads it. The result is cached.

    It gets GPU code where there is an nvcc; `gpu` insists on that, or leaves it out. `flags` are
    the host compiler's, and nvcc also gets those that start with -I, -D or -U.
    """
    if isinstance(flags, str) or isinstance(nvcc_flags, str):
        raise TypeError("flags are a list of strings, such as ['-DSIZE=4']")
    path = Path(source).absolute()
    path.open("rb").close()  # Python's own error for a missing file is the clearest
    build = _Build(path, gpu, [os.fspath(flag) for flag in flags], list(nvcc_flags))
    cache = _cache_folder()
    for _ in range(3):
        key = build.key()
        with _locked(cache / f"{key}.lock"):
            if folder := _provide(build, cache, key):
                return _load(folder, name)
    raise CompileError(f"{path}, or a file that it includes, keeps changing while it is compiled")
