"""Draw the manual's explanatory pictures in docs/images, from simulated holograms.

It prints the numbers that the worked examples quote. Run: .venv/bin/python scripts/figures.py
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle
from PIL import Image

from napari_holo3d import Refocuser, autofocus, detect, twin_free_field, unwrap_phase
from napari_holo3d.simulation.microscope import Microscope, PlacedField
from napari_holo3d.simulation.runs import illumination
from napari_holo3d.simulation.sample import SAMPLE_OPTICS as OPTICS
from napari_holo3d.simulation.scattering import scattered_field
from napari_holo3d.simulation.specimens import CLASS_NAMES, centred, conglomerate, specimen
from napari_holo3d.specs import DepthRange

IMAGES = Path(__file__).parents[1] / "docs" / "images"
MICROSCOPE, SHAPE, RANGE = Microscope(OPTICS), (256, 256), DepthRange(100, 400)
MIDDLE, CLOSE = SHAPE[0] // 2, np.s_[48:208, 48:208]
AMPLITUDE, PHASE, FRINGES = (0.3, 1.4), (-0.6, 1.6), (0.4, 1.6)
BLUE, ORANGE = "#56b4e9", "#ff9500"


def specimen_field(kind, seed):
    """A conglomerate has exactly the cells that its class is named for."""
    rng, cells = np.random.default_rng(seed), kind.removesuffix("TRC")
    bodies = centred(conglomerate(int(cells), rng)) if cells.isdigit() else specimen(kind, rng)
    return scattered_field(bodies, OPTICS)


def hologram(objects, microscope=MICROSCOPE):
    """Already divided by its background."""
    signal = microscope.intensity(SHAPE, objects)
    return microscope.noisy(signal, np.random.default_rng(0)).cpu().numpy()


def refocuser(frame):
    return Refocuser(frame, OPTICS, np.ones(SHAPE))


def crowd(count, seed):
    rng = np.random.default_rng(seed)
    kinds = [specimen_field(kind, at) for at, kind in enumerate(["1TRC", "SP", "2TRC", "SP"] * 2)]
    return [
        PlacedField(kinds[at % 8], *rng.integers(8, 248, 2).tolist(), rng.uniform(120, 380))
        for at in range(count)
    ]


def panels(columns, rows=1):
    """The figure is as wide as the manual's page."""
    figure = Figure((7.2, rows * 7.2 / columns + 0.55), dpi=100, layout="constrained")
    figure.supxlabel("Simulated", x=0.995, ha="right", fontsize=8, color="0.4")
    return figure, figure.subplots(rows, columns)


def show(axes, image, title, limits=AMPLITUDE, has_bar=False):
    axes.imshow(image, "gray", vmin=limits[0], vmax=limits[1], interpolation="antialiased")
    axes.set_title(title, fontsize=9)
    axes.set(xticks=[], yticks=[])
    if has_bar:
        margin, bar_px = 0.05 * len(image), 20 / OPTICS.pixel_um
        axes.plot([margin, margin + bar_px], [len(image) - margin] * 2, "w", linewidth=2.5)
        axes.text(margin, len(image) - 1.7 * margin, "20 µm", color="w", fontsize=8, weight="bold")


def save(figure, name):
    figure.savefig(IMAGES / name)
    image = Image.open(IMAGES / name).convert("RGB")
    image.quantize(64, Image.Quantize.MAXCOVERAGE, kmeans=2).save(IMAGES / name, optimize=True)


def draw_instrument(axes, objects):
    axes.add_patch(Rectangle((0, 100), 256, 300, color="#dcedf8", linewidth=0))
    axes.text(4, 392, "water", va="top", fontsize=8)
    for x in (48, 128, 208):
        axes.annotate("", (x, 405), (x, 465), arrowprops={"arrowstyle": "->", "color": "#c22"})
    for _, _, x, z in objects:
        axes.fill([x, x - z / 4, x + z / 4], [z, 0, 0], color="#c22", alpha=0.15, linewidth=0)
        axes.plot(x, z, "o", color="#264")
    axes.axhline(0, color="k", linewidth=4)
    axes.set(xlim=(0, 256), ylim=(0, 470), xticks=[], yticks=[0, 150, 300])
    axes.set_title("Laser light", fontsize=9)
    axes.set_xlabel("sensor", fontsize=8)
    axes.set_ylabel("depth (µm)", fontsize=8)
    axes.tick_params(labelsize=8)


def hologram_and_depth():
    rng = np.random.default_rng(3)
    objects = [
        PlacedField(specimen_field("1TRC", 1), 80, 80, 150),
        PlacedField(specimen_field("4TRC", 3), 165, 170, 300),
    ]
    light = illumination(MICROSCOPE, SHAPE, RANGE, rng)
    frame = MICROSCOPE.frame(MICROSCOPE.intensity(SHAPE, objects), light, rng, 0)
    background = light.cpu().numpy()
    figure, axes = panels(4)
    draw_instrument(axes[0], objects)
    show(axes[1], frame, "The hologram", (40, 180), has_bar=True)
    show(axes[2], background, "Its background", (40, 180))
    show(axes[3], frame / background, "One over the other", FRINGES)
    save(figure, "hologram.png")

    view, (figure, axes) = Refocuser(frame, OPTICS, background), panels(4)
    for each, z_um in zip(axes, (150, 225, 300), strict=False):
        show(each, view.amplitude(z_um), f"Amplitude at {z_um} µm", has_bar=z_um == 150)
    show(axes[3], view.phase(300), "Phase at 300 µm", PHASE)
    save(figure, "depth.png")

    found, focus = (job(frame, OPTICS, RANGE, background=background) for job in (detect, autofocus))
    print(
        found.table.T.to_string(),
        f"Whole frame: {focus.z_um:.1f} µm, {focus.quality:.2f}",
        sep="\n",
    )
    figure, axes = panels(3)
    axes[0].plot(focus.depths_um, focus.scores / focus.scores.max(), "k")
    axes[0].set(xlim=RANGE, yticks=[])
    axes[0].set_title("Sharpness, by depth (µm)", fontsize=9)
    axes[0].tick_params(labelsize=8)
    for each, image, lines, row in zip(
        axes[1:], found.clean_images, found.outlines, found.table.itertuples(), strict=True
    ):
        show(each, image[0], f"Found at {row.z_um:.1f} µm", has_bar=True)
        for line in lines:
            each.plot(*(line + image.shape[1] // 2).T[::-1], color=ORANGE, linewidth=1)
    save(figure, "focus.png")


def twin_image():
    placed = PlacedField(specimen_field("2TRC", 5), MIDDLE, MIDDLE, 0)
    view = refocuser(hologram([placed._replace(z_um=120)]))
    figure, axes = panels(3)
    show(axes[0], view.amplitude(120)[CLOSE], "In focus, inside its twin's rings", has_bar=True)
    show(axes[1], abs(twin_free_field(view, 120))[CLOSE], "With the twin suppressed")
    show(axes[2], MICROSCOPE.field(SHAPE, [placed]).abs().cpu().numpy()[CLOSE], "The truth")
    save(figure, "twin-image.png")


def speckle():
    cell, stray = PlacedField(specimen_field("1TRC", 1), MIDDLE, MIDDLE, 250), 0.15
    frames = {
        "One cell in clean water": hologram([cell]),
        "With stray light": hologram([cell], replace(MICROSCOPE, speckle=stray)),
        "Among 25 others": hologram([cell, *crowd(25, 4)]),
    }
    figure, axes = panels(3)
    for each, (title, frame) in zip(axes, frames.items(), strict=True):
        show(each, refocuser(frame).amplitude(250)[CLOSE], title, has_bar=each is axes[0])
    save(figure, "speckle.png")


def recovery():
    """Copies of the crowd's own objects are added, and the real search looks for them."""
    objects, copies = crowd(90, 2), crowd(10, 3)
    before, after = hologram(objects), hologram(objects + copies)
    found = detect(after, OPTICS, RANGE, np.ones(SHAPE)).table
    is_back = [
        ((np.hypot(found.y_px - y, found.x_px - x) < 10) & (abs(found.z_um - z) < 15)).any()
        for _, y, x, z in copies
    ]
    figure, axes = panels(3)
    show(axes[0], before, "A crowded frame", (0, 2), has_bar=True)
    show(axes[1], after, f"{len(copies)} copies are planted", (0, 2))
    show(axes[2], after, f"{sum(is_back)} are found again", (0, 2))
    for (_, y, x, _), back in zip(copies, is_back, strict=True):
        axes[1].add_patch(Circle((x, y), 11, fill=False, color="w", linewidth=2))
        if back:
            axes[2].add_patch(Circle((x, y), 11, fill=False, color=BLUE, linewidth=2))
        else:
            axes[2].plot(x, y, "x", color=ORANGE, markersize=11, markeredgewidth=3)
    save(figure, "recovery.png")


def classes():
    figure, axes = panels(len(CLASS_NAMES), 2)
    for (above, below), name, seed in zip(axes.T, CLASS_NAMES, (1, 5, 3, 2, 4, 0, 1), strict=True):
        placed = PlacedField(specimen_field(name, seed), MIDDLE, MIDDLE, 0)
        field = MICROSCOPE.field(SHAPE, [placed]).cpu().numpy()[84:172, 84:172]
        show(above, abs(field), name, has_bar=name == CLASS_NAMES[0])
        show(below, unwrap_phase(np.angle(field)), "", (-0.5, 3))
    axes[0, 0].set_ylabel("amplitude", fontsize=9)
    axes[1, 0].set_ylabel("phase", fontsize=9)
    save(figure, "classes.png")


if __name__ == "__main__":
    for draw in (hologram_and_depth, twin_image, speckle, recovery, classes):
        draw()
