"""Plot a run's Elo against time: `python experiments/learning_curve.py RUN_DIR OUT.png`."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure
from omegaconf import OmegaConf

from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.store.run_folder import RunFolder

LABEL_HEIGHT = 100  # in Elo: the names of nearer anchors would overlap


def main(run_dir: str, picture: str) -> None:
    folder = RunFolder(Path(run_dir))
    config = OmegaConf.load(folder.config)
    lines = map(json.loads, folder.metrics.read_text().splitlines())
    curve = [line for line in lines if line["kind"] == "rating"][-1]["curve"]
    origins = (Checkpoint.load(folder.checkpoint(point["step"])).origin for point in curve)
    minutes = [origin.get("seconds", 0) / 60 for origin in origins]
    elo, low, high = ([point[key] for point in curve] for key in ("elo", "elo_low", "elo_high"))

    figure = Figure(figsize=(7.5, 4), dpi=110, layout="tight")
    axes = figure.subplots()
    last_labelled = -LABEL_HEIGHT
    for name, rating in sorted(config.rating.anchors.items(), key=lambda anchor: anchor[1]):
        if rating - last_labelled < LABEL_HEIGHT:
            continue
        last_labelled = rating
        axes.axhline(rating, color="0.85", linewidth=1, zorder=0)
        axes.text(
            1.01, rating, name, transform=axes.get_yaxis_transform(), va="center", color="0.35"
        )
    axes.fill_between(minutes, low, high, alpha=0.2, linewidth=0)
    axes.plot(minutes, elo, marker="o", markersize=4)
    axes.set(xlabel="Minutes of training", ylabel="Elo, with its 95% interval")
    axes.set_title(f"The champion at {config.evaluator.simulations} simulations a move", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(picture)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
