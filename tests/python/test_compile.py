"""rk.compile, its cache, and rk.load."""

import errno
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import rk

SOURCE = """#include <rk/actor.h>
#include "step $1.h"
RK_LANE_ACTOR(add, rk_none, rk_none, number, number) { *out = *in + STEP + MORE; return 1; }
RK_MODULE(adding, add);
"""


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("RK_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("RK_CUDA", "OFF")
    (tmp_path / "step $1.h").write_text("typedef int number; enum { STEP = 1 };")
    (tmp_path / "my actors.c").write_text(SOURCE)
    return tmp_path / "my actors.c"


def build(source, more=0):
    return rk.compile(source, flags=["-O1", f"-DMORE={more}"])


def answer(module):
    with rk.Runtime(module) as runtime:
        runtime.start()
        return runtime.spawn("add").call(10)


def test_a_module_is_compiled_once_for_each_version_of_its_inputs(source, tmp_path, monkeypatch):
    log, compiler = tmp_path / "log", tmp_path / "cc"
    compiler.write_text(f'#!/bin/sh\necho "$@" >>{log}\nexec cc "$@"\n')
    compiler.chmod(0o755)
    monkeypatch.setenv("CC", str(compiler))
    with ThreadPoolExecutor(3) as pool:
        first, *_ = pool.map(build, [source] * 3)
    assert (answer(build(source)), log.read_text().count(" -o ")) == (11, 1)
    assert answer(build(source, more=100)) == 111
    (tmp_path / "step $1.h").write_text("typedef double number; enum { STEP = 2 };")
    changed = build(source)
    assert (answer(changed), changed.types["add"].in_dtype, answer(first)) == (12, "f8", 11)


@pytest.mark.parametrize("name", ["é\u3000c: #", os.fsdecode(b"\xe9")])
def test_a_change_is_seen_whatever_the_folder_is_called(source, name):
    folder = source.parent / name
    folder.mkdir()
    shutil.copy(source, folder)
    for step in 1, 2:
        (folder / "step $1.h").write_text(f"typedef int number; enum {{ STEP = {step} }};")
        assert answer(build(folder / source.name)) == 10 + step


def test_nothing_is_cached_if_the_inputs_are_unknown(source, tmp_path):
    with pytest.raises(rk.CompileError, match="cannot tell which files"):
        build(shutil.copy(source, tmp_path / "two\nlines.c"))
    with pytest.raises(rk.CompileError, match="cannot tell which files"):
        rk.compile(source, flags=["-DMORE=0", f"-MF{tmp_path}/rule"])


def test_the_cache_may_be_deleted_while_its_modules_are_in_use(source, tmp_path):
    first = build(source)
    shutil.rmtree(tmp_path / "cache")
    assert (answer(build(source)), answer(first)) == (11, 11)


def test_a_modules_own_names_come_before_those_of_the_c_library(source, tmp_path):
    (tmp_path / "step $1.h").write_text("""
        typedef int number;
        int daylight = 5;
        int nice(int level) { return 7 + level; }
        #define STEP (daylight * 10 + nice(0))
    """)
    assert answer(build(source)) == 67


def test_errors_have_the_compilers_text(source, monkeypatch):
    with pytest.raises(rk.CompileError, match="my actors.c:3:.*MORE"):
        rk.compile(source)
    with pytest.raises(rk.CompileError, match="absent"):
        build(source, more="absent()")
    with pytest.raises(FileNotFoundError):
        rk.compile(source.with_name("none.c"))
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(rk.CompileError, match="install gcc"):
        build(source)


def test_a_library_needs_its_debugging_information(module, tmp_path):
    subprocess.run(["strip", "-o", tmp_path / "bare.so", module.path], check=True)
    with pytest.raises(rk.Error, match="build it with -g"):
        rk.load(tmp_path / "bare.so")
    with pytest.raises(rk.Error) as raised:
        rk.load(Path(__file__))
    assert raised.value.errno == errno.ENOEXEC


@pytest.mark.parametrize("compiler", [os.environ.get("CXX", "c++"), "clang++"])
def test_a_cxx_module(compiler, tmp_path, monkeypatch):
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    monkeypatch.setenv("CXX", compiler)
    (tmp_path / "actors.cpp").write_text("""#include <rk/actor.h>
        namespace shop {
        enum class side : uint8_t { buy, sell };
        struct stamped { int64_t at; static constexpr int version = 1; };
        template <class T> struct order : stamped { side way; T sizes[2][3]; T twice() const; };
        }
        using order = shop::order<short>;
        RK_LANE_ACTOR(last, rk_none, rk_none, order, short) { *out = in->sizes[1][2]; return 1; }
        RK_INPUT(last, 1, shop::stamped) { return in->at > 0; }
        RK_MODULE(shops, last);""")
    last = rk.compile(tmp_path / "actors.cpp", gpu=False, flags=["-O1"]).types["last"]
    assert last.in_dtype == np.dtype([("at", "i8"), ("way", "u1"), ("sizes", "i2", (2, 3))], True)
    assert last.inputs[1].dtype == np.dtype([("at", "i8")])
