"""What all figures share. They use no pyplot, so any thread can draw one."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_holo3d.data.files import writing

BLUE, ORANGE, GREY = "#0072b2", "#e69f00", "#888888"


def new_figure(
    columns: int = 1, size_inches: tuple[float, float] = (5.2, 4.2)
) -> tuple[Figure, list[Axes]]:
    """A row of axes, each of `size_inches`."""
    figure = Figure((size_inches[0] * columns, size_inches[1]), 130, layout="constrained")
    row = list(figure.subplots(1, columns, squeeze=False)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def escape_mathtext(names: Iterable[str]) -> list[str]:
    """Names that Matplotlib won't read as mathematics."""
    return [name.replace("$", r"\$") for name in names]


def slanted_ticks(axes: Axes, names: Iterable[str]) -> None:
    """Names under the places 0, 1, 2 and so on."""
    texts = escape_mathtext(names)
    axes.set_xticks(range(len(texts)), texts, rotation=40, ha="right", rotation_mode="anchor")


def as_png(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()


def as_vector(figure: Figure, suffix: str = ".svg") -> bytes:
    """SVG or PDF, whose words can still be edited."""
    with mpl.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):
        figure.savefig(file := io.BytesIO(), format=suffix.removeprefix(".").lower())
    return file.getvalue()


def write_figures(figures: Mapping[str, Figure], folder: Path) -> None:
    """Write each figure as `name.png`. The caller has checked that the folder is its to fill."""
    for name, figure in figures.items():
        with writing(folder / f"{name}.png", overwrite=True) as partial:
            partial.write_bytes(as_png(figure))
