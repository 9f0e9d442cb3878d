"""Finding the compilers, and the commands that build a module with them."""

import functools
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

from ._api import FLAGS, FOLDER
from ._errors import CompileError

INCLUDE = f"-I{FOLDER / 'include'}"
# Dtypes are read from the debugging information. With -z defs, a missing function fails the build.
_LIBRARY = ["-g", "-fno-eliminate-unused-debug-types", "-fPIC", "-shared", "-Wl,-z,defs"]
# Otherwise the C library's `step` or `daylight` would take the place of the module's own.
_LIBRARY += ["-Wl,-Bsymbolic"]
_OPENCL = [*FLAGS["opencl"], INCLUDE, f"{INCLUDE}/rk/device/opencl/libc"]


def run(command: list[str], advice: str = "") -> subprocess.CompletedProcess[str]:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise CompileError(
            f"cannot run {command[0]}: {error.strerror}; install gcc and g++, or set CC and CXX"
        ) from None
    # The output may list paths, which must come back byte for byte.
    output, said = os.fsdecode(done.stdout), done.stderr.decode(errors="replace")
    if done.returncode:
        raise CompileError(f"{Path(command[0]).name} failed:\n{said}{output}{advice}")
    return subprocess.CompletedProcess(command, 0, output, said)


def _compiler(source: Path) -> list[str]:
    is_c = source.suffix == ".c"
    return shlex.split(os.environ.get("CC" if is_c else "CXX") or ("cc" if is_c else "c++"))


def host_compiler(source: Path) -> tuple[list[str], str]:
    """The start of a command that compiles for SIMD workers, and the compiler's version."""
    compiler, is_c = _compiler(source), source.suffix == ".c"
    version = run([*compiler, "--version"]).stdout
    flags = ["-std=gnu11" if is_c else "-std=gnu++17", *FLAGS["actor"], *_LIBRARY, INCLUDE]
    if "clang" in version:
        # Otherwise it leaves out the members of a class whose constructor it does not emit.
        flags += ["-fstandalone-debug", "-Qunused-arguments"]
        flags += FLAGS["clang_x86_64"] if platform.machine() == "x86_64" else []
    return compiler + flags, version


def opencl_source(source: Path, flags: list[str]) -> bytes:
    """A C module as OpenCL C, as tools/cmake/make_opencl_source.cmake makes it.

    One that cannot be that still builds. Its text is then the reason, which the engine gives.
    """
    try:
        return os.fsencode(run([*_compiler(source), *_OPENCL, *flags, str(source)]).stdout)
    except CompileError as error:
        reason = next((line for line in str(error).splitlines() if "error" in line), "")
        return b'#error "%s"\n' % os.fsencode(reason.replace('"', "'"))


def _find_nvcc() -> str | None:
    """Looks where tools/cmake/find_nvcc.cmake does, with NVIDIA's wheels before the PATH."""
    roots = [os.environ.get(name) for name in ("CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH")]
    folders = [f"{root}/bin" for root in roots if root]
    folders += [str(found) for site in sys.path for found in Path(site).glob("nvidia/cu*/bin")]
    folders += [*os.get_exec_path(), "/usr/local/cuda/bin", "/opt/cuda/bin"]
    return shutil.which("nvcc", path=os.pathsep.join(folders))


@functools.cache
def _native_flags(nvcc: str) -> list[str]:
    """Asks for machine code for this machine's GPUs. One that nvcc does not know gets the PTX."""
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    try:
        listed = subprocess.run(query, capture_output=True, text=True, timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    known = re.findall(r"\d+", run([nvcc, "--list-gpu-code"]).stdout)
    present = sorted(set(listed.replace(".", "").split()) & set(known))
    return [f"-gencode=arch=compute_{each},code=sm_{each}" for each in present if int(each) >= 75]


def gpu_compiler(wanted: bool | None) -> tuple[list[str], str]:
    """As host_compiler(), for CUDA. The command is empty if the module gets no CUDA code."""
    is_off = os.environ.get("RK_CUDA", "").upper() in ("OFF", "0")
    if wanted is False or (wanted is None and is_off):
        return [], ""
    nvcc = _find_nvcc()
    version = run([nvcc, "--version"]).stdout if nvcc else ""
    release = re.search(r"release (\d+)", version)
    if nvcc and release and int(release[1]) >= 12:
        return [nvcc, *FLAGS["fatbin"], *_native_flags(nvcc), INCLUDE], version
    problem = f"{nvcc} is older than 12.0" if nvcc else "there is no nvcc"
    if wanted:
        raise CompileError(f"{problem}; run pip install 'rk-runtime[cuda]', or set CUDA_HOME")
    if nvcc:
        warnings.warn(f"{problem}, so modules get no CUDA code", stacklevel=4)
    return [], ""
