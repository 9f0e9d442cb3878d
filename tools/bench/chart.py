"""Draws the ratios in a report of `rk-bench --json`: chart.py REPORT CHART.svg"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt


def main(report: Path, chart: Path) -> None:
    results = json.loads(report.read_text())["results"]
    rows = [
        (result["name"], target)
        for result in results
        for target in result["targets"]
        if target["peer"] and (target["least"] or target["most"]) and target["measure"] != "memory"
    ]
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(8, 1.2 + 0.4 * len(rows)), layout="constrained")
    labels = []
    for place, (case, target) in enumerate(rows):
        # A time is turned over, so that a longer bar is always the better one.
        power = 1 if target["least"] else -1
        axes.barh(place, target["value"] ** power, color="C0" if target["met"] else "C1")
        axes.plot((target["least"] or target["most"]) ** power, place, "k|", markersize=22)
        labels.append(f"{case}, {target['measure']}\nbeside {target['peer']}")
    axes.set_yticks(range(len(rows)), labels, fontsize=8)
    axes.invert_yaxis()
    axes.axvline(1, color="grey", linestyle=":")
    axes.set_xlabel("rk's speed, where the peer's is 1. A black line is the target.")
    figure.savefig(chart, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
