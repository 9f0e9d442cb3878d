"""Compiling modules, and the cache that keeps them.

A module's *key* is the hash of the commands, its OpenCL source and what the host's compiler reads.
KEY.inputs lists the files that nvcc read, which takes it seconds to find out. The folder of a built
module is named by the key and their hash. The library in it has a random name, because one that is
built again after the cache was deleted cannot be loaded from the path of one that is still in use.
"""

import fcntl
import hashlib
import json
import os
import re
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ._api import StrPath, lib
from ._errors import CompileError
from ._module import Module
from ._toolchain import gpu_compiler, host_compiler, opencl_source, run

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
    words = re.findall(r"(?:\\[ \t#]|[^ \t\n])+", re.sub(r"(?m)^module ?:", "", rule))
    return [re.sub(r"\\([ \t#])", r"\1", word).replace("$$", "$") for word in words]


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # closing would leave it to a forked child


def _preprocessor_flags(flags: list[str]) -> list[str]:
    """Returns each as one word with its value, as a GPU's code needs them too."""
    wanted = ("-D", "-U", "-I", "-include", "-imacros", "-iquote", "-isystem", "-idirafter")
    words = iter(flags)
    joined = [word + next(words, "") if word in wanted else word for word in words]
    return [word for word in joined if word.startswith(wanted)]


def _for_nvcc(flag: str) -> list[str]:
    if forced := re.fullmatch("-(?:include|imacros)(.+)", flag):
        return ["-include", forced[1]]
    return [f'-Xcompiler="{flag}"' if flag.startswith("-i") else flag]


class _Build:
    def __init__(
        self, source: Path, gpu: bool | None, flags: list[str], nvcc_flags: list[str]
    ) -> None:
        host, host_version = host_compiler(source)
        nvcc, nvcc_version = gpu_compiler(gpu)
        preprocessor = _preprocessor_flags(flags)
        shared = [word for flag in preprocessor for word in _for_nvcc(flag)]
        self.source = source
        self.opencl_flags = preprocessor if source.suffix == ".c" and gpu is not False else None
        self.host = [*host, str(source), *flags]
        self.nvcc = nvcc and [*nvcc, *shared, *nvcc_flags]
        # The package's own code counts too, as it describes the types.
        own = [str(Path(__file__).with_name(name)) for name in ("_dwarf.py", "_module.py")]
        self.other_files = [*flags, *nvcc_flags, *own]
        self.settings = (
            (self.host, host_version, self.nvcc, nvcc_version, lib.rk_version()),
            sorted(item for item in os.environ.items() if _COMPILERS_READ.fullmatch(item[0])),
        )

    def opencl(self) -> bytes:
        return b"" if self.opencl_flags is None else opencl_source(self.source, self.opencl_flags)

    def key(self) -> str:
        files = _inputs(self.host)
        if not files or not all(map(os.path.exists, files)):  # or an edit would go unnoticed
            raise CompileError(
                f"cannot tell which files {self.source} includes; leave out flags that start with "
                "-M, and rename any path that has a backslash or a control character"
            )
        return _hash((self.settings, files, self.opencl()), [*files, *self.other_files])

    def gpu_inputs(self) -> list[str]:
        scan = [flag for flag in self.nvcc if flag != "--fatbin" and ",code=sm_" not in flag]
        return _inputs([*scan, str(self.source)], _NVCC_ADVICE) if scan else []

    def make(self, library: Path) -> None:
        host, said = [*self.host, "-o", str(library), "-lm"], ""
        if self.nvcc:
            # The host's compiler finds most mistakes, and much sooner.
            run([*self.host, "-fsyntax-only"])
            fatbin = library.with_suffix(".fatbin")
            said = run([*self.nvcc, "-o", str(fatbin), str(self.source)], _NVCC_ADVICE).stderr
            host.append(f'-DRK_FATBIN="{fatbin}"')
        if opencl := self.opencl():
            library.with_suffix(".cl").write_bytes(opencl)
            host.append(f'-DRK_OPENCL_SOURCE="{library.with_suffix(".cl")}"')
        if said := said + run(host).stderr:
            warnings.warn(f"in compiling {self.source}:\n{said}", stacklevel=4)


def _load(library: Path, name: str | None) -> Module:
    types = library.with_name(f"types-{_hash(name, ())}.json")
    with suppress(FileNotFoundError, json.JSONDecodeError):
        return Module(library, name, json.loads(types.read_text()))
    module = Module(library, name)
    types.write_text(json.dumps(module._layouts))
    return module


def _provide(build: _Build, cache: Path, key: str) -> Path | None:
    """The built module's library, or None if a file changed while it was compiled."""
    listing = cache / f"{key}.inputs"
    with suppress(FileNotFoundError, json.JSONDecodeError):
        folder = cache / _hash(key, json.loads(listing.read_text()))
        if library := next(folder.glob("*.so"), None):
            return library
    gpu_inputs = build.gpu_inputs()
    folder = cache / _hash(key, gpu_inputs)
    with tempfile.TemporaryDirectory(prefix="draft-", dir=cache) as draft:
        library = Path(draft, f"module-{os.urandom(4).hex()}.so")
        build.make(library)
        if folder.name != _hash(build.key(), gpu_inputs):
            return None
        folder.mkdir(exist_ok=True)
        with library.open("rb") as file:
            os.fsync(file.fileno())
        library = library.rename(folder / library.name)
    listing.write_text(json.dumps(gpu_inputs))
    return library


def compile(
    source: StrPath,
    *,
    gpu: bool | None = None,
    flags: Sequence[StrPath] = (),
    nvcc_flags: Sequence[str] = (),
    name: str | None = None,
) -> Module:
    """Compiles a C or C++ file of actors and loads it. The result is cached.

    A C file gets its source for OpenCL, and any file gets CUDA code where there is an nvcc.
    `gpu=True` insists on CUDA, and `gpu=False` leaves both out. `flags` are the host compiler's,
    and those that start with -I, -D or -U also apply to the GPU code.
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
            if library := _provide(build, cache, key):
                return _load(library, name)
    raise CompileError(f"{path}, or a file that it includes, keeps changing while it is compiled")
