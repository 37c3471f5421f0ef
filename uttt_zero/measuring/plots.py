"""The size and style that the commands' plots share."""

import io

from matplotlib.figure import Figure


def new_figure(width: float = 8, height: float = 4.5) -> Figure:
    return Figure(figsize=(width, height), dpi=90, layout="constrained")


def png_of(figure: Figure) -> bytes:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(drawn := io.BytesIO(), format="png")
    return drawn.getvalue()
