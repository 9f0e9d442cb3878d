"""Usage: vad.py WEIGHTS.safetensors PLOT.png AUDIO...

The Python twin of rk-vad: prints the same table, and plots it over each recording.
It needs: pip install soundfile matplotlib
"""

import csv
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import soundfile

import rk

RATE, CHUNK = 16000, 512


def read_chunks(path: str) -> Any:
    sound, rate = soundfile.read(path, dtype="float32")
    if rate != RATE or sound.ndim != 1:
        sys.exit(f"{path} is not 16 kHz mono; convert it with: sox {path} -r 16000 -c 1 new.wav")
    return sound[: len(sound) // CHUNK * CHUNK].reshape(-1, CHUNK)


def main(weights: str, picture: str, *paths: str) -> None:
    streams = [read_chunks(path) for path in paths]
    keys = np.repeat(range(len(streams)), [len(chunks) for chunks in streams])

    with rk.Runtime(rk.compile(Path(__file__).with_name("actors.c"))) as runtime:
        vad = runtime.spawn("vad", params=weights, keys=len(streams))
        runtime.start()
        speech = vad.map(np.concatenate(streams), keys)["probability"]

    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(("file", "chunk", "probability"))
    figure, rows = plt.subplots(
        len(paths), sharex=True, squeeze=False, figsize=(10, 1 + 2 * len(paths)), layout="tight"
    )
    for key, (path, chunks, axes) in enumerate(zip(paths, streams, rows[:, 0], strict=True)):
        probabilities = speech[keys == key]
        table.writerows((path, chunk, f"{each:.6f}") for chunk, each in enumerate(probabilities))
        seconds = np.arange(chunks.size + 1) / RATE
        axes.plot(seconds[:-1], chunks.ravel(), color="0.7", linewidth=0.5, label="sound")
        axes.stairs(probabilities, seconds[::CHUNK], baseline=None, label="probability of speech")
        axes.set(title=Path(path).name, ylim=(-1.05, 1.05))
    rows[-1, 0].set_xlabel("seconds")
    rows[0, 0].legend(loc="lower right", ncols=2)
    figure.savefig(picture)


if __name__ == "__main__":
    if len(sys.argv) < 4 or not sys.argv[2].endswith(".png"):
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except (OSError, soundfile.SoundFileError) as error:
        sys.exit(f"vad.py: {error}")
