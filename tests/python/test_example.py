"""examples/vad/vad.py, against the program whose twin it is."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rk

soundfile = pytest.importorskip("soundfile")
pytest.importorskip("matplotlib")

BUILD = Path(rk.__file__).parents[2]
PROGRAM = BUILD / "bin/rk-vad"
WEIGHTS = BUILD / "models/silero_vad/data/silero_vad_16k.safetensors"
TWIN = [sys.executable, Path(__file__).parents[2] / "examples/vad/vad.py", WEIGHTS]

pytestmark = pytest.mark.skipif(
    not (PROGRAM.exists() and WEIGHTS.exists()), reason="build rk-vad and run tools/dev models"
)


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def table(*command):
    done = run(*command)
    assert done.returncode == 0, done.stderr
    header, *rows = csv.reader(done.stdout.splitlines())
    return header, {(file, chunk): float(probability) for file, chunk, probability in rows}


def test_it_prints_what_rk_vad_does_and_plots_it(tmp_path, monkeypatch):
    monkeypatch.setenv("RK_CUDA", "OFF")
    paths = [tmp_path / name for name in ("long, é.wav", "no chunk.wav", "short.flac")]
    for path, samples in zip(paths, (9000, 100, 2100), strict=True):
        soundfile.write(path, np.sin(np.arange(samples) ** 1.3 / 99) / 2, 16000)
    header, expected = table(PROGRAM, WEIGHTS, *paths)
    assert len(expected) == 17 + 4
    assert table(*TWIN, tmp_path / "plot.png", *paths) == (
        header,
        pytest.approx(expected, abs=1e-5),
    )
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")

    without_plot = run(*TWIN, *paths)
    assert (without_plot.stdout, without_plot.stderr[:6]) == ("", "Usage:")
