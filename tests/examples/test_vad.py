"""rk-vad with the trained weights, against ONNX Runtime with the makers' own graph."""

import csv
import os
import subprocess
import wave
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

BUILD = Path(os.environ["RK_BUILD_DIR"])
MODEL = BUILD / "models/silero_vad/data"
RATE, CHUNK, CONTEXT = 16000, 512, 64
SIMULATED = os.environ["RK_BACKEND"] == "cuda"

pytestmark = pytest.mark.skipif(not MODEL.is_dir(), reason="run tools/dev models first")


def write_sound(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.round(samples * 32767).astype("<i2").tobytes())
    return path


def read_sound(path):
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32768)


def voice(pitch, chunks):
    """A vowel with a gliding pitch, in syllables, over a little noise."""
    time = np.arange(chunks * CHUNK + 100) / RATE
    phase = 2 * np.pi * pitch * time + 9 * np.sin(5 * time)
    harmonics = np.arange(1, 25)[:, None]
    gains = sum(1 / (1 + ((harmonics * pitch - peak) / 120) ** 2) for peak in (700, 1200, 2600))
    sound = (gains * np.sin(harmonics * phase)).sum(0) * np.maximum(np.sin(9 * time - 1), 0)
    return 0.08 * sound + np.random.default_rng(pitch).normal(0, 0.001, time.size)


def expected(path):
    session = onnxruntime.InferenceSession(MODEL / "silero_vad.onnx")
    sound = np.pad(read_sound(path), (CONTEXT, 0))
    state = np.zeros((2, 1, 128), np.float32)
    for chunk in range((sound.size - CONTEXT) // CHUNK):
        heard = sound[None, chunk * CHUNK :][:, : CONTEXT + CHUNK]
        result, state = session.run(None, {"input": heard, "state": state, "sr": np.array(RATE)})
        yield str(path), chunk, result.item()


def run(paths, **settings):
    command = [BUILD / "bin/rk-vad", MODEL / "silero_vad_16k.safetensors", *paths]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)


def check(paths, **settings):
    done = run(paths, **settings)
    assert done.returncode == 0, done.stderr
    rows = list(csv.DictReader(done.stdout.splitlines()))
    wanted = [row for path in paths for row in expected(path)]
    assert [(row["file"], int(row["chunk"])) for row in rows] == [row[:2] for row in wanted]
    got = np.array([float(row["probability"]) for row in rows])
    np.testing.assert_allclose(got, [row[2] for row in wanted], rtol=0, atol=1e-4)
    assert got.min() < 0.1 and got.max() > 0.5, "the sound should have speech and silence"


def check_through_a_fault(paths, instructions):
    fault = f"ecc@{instructions}"
    stopped = run(paths, GPUSIM_FAULT=fault, RK_RECOVERY="stop")
    assert stopped.returncode == 1 and "GPU" in stopped.stderr
    assert len(stopped.stdout.splitlines()) > 2, "the fault should strike after the first results"
    check(paths, GPUSIM_FAULT=fault)


@pytest.fixture
def voices(tmp_path):
    return [write_sound(tmp_path / f"{pitch}.wav", voice(pitch, 16)) for pitch in (110, 190)]


@pytest.fixture
def speech():
    if not os.environ.get("RK_TEST_DATA"):
        pytest.skip("RK_TEST_DATA is not set")
    paths = sorted(Path(os.environ["RK_TEST_DATA"], "speech").glob("*.wav"))
    assert paths
    return paths


def test_made_up_voices(voices):
    check(voices)


@pytest.mark.skipif(not SIMULATED, reason="this needs the simulated GPU")
def test_made_up_voices_through_a_gpu_fault(voices):
    check_through_a_fault(voices, 1_500_000)


@pytest.mark.skipif(
    SIMULATED and not os.environ.get("RK_TEST_WHOLE"), reason="set RK_TEST_WHOLE; it takes a minute"
)
def test_real_speech(speech):
    check(speech)


@pytest.mark.skipif(not SIMULATED, reason="this needs the simulated GPU")
def test_real_speech_through_a_gpu_fault(speech):
    check_through_a_fault(speech, 4_000_000)
