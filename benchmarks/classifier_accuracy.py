"""The classifier's accuracy with default settings: on real algae, and from simulated raw frames.

    python benchmarks/classifier_accuracy.py [--data ../shared] [--seeds 611 612 613] [PART ...]

The parts are algae, frames, litter, organisms, crops and networks. Only `algae` is real.
"""

import runpy
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from reference_sets import made_set, sets_parser
from sklearn.model_selection import GroupKFold

from napari_holo3d import (
    Optics,
    Project,
    RunSettings,
    Sampling,
    detect,
    load_model,
    open_frames,
    workflows,
)
from napari_holo3d.analysis.scores import Scores
from napari_holo3d.data.exchange.instruments import read_optics
from napari_holo3d.data.exchange.labelled_crops import LabelledCrop
from napari_holo3d.learn.architectures import PAPER_DEFOCUS_UM
from napari_holo3d.learn.inputs.volumes import defocused
from napari_holo3d.simulation.crops import simulate_crops

OPTICS, ALGAE_OPTICS = Optics(0.65, 0.5, 1.333), Optics(0.65, 0.58, 1.333)
PLANKTON_OPTICS = Optics(0.65, 1.4, 1)
FEW_LABELS = 20
# By name: the reference script with its options, and the depths searched, in µm.
SETS = {
    "snapshots": ("make.py snapshots --count 30", (80, 420)),
    "crowd of 30": ("scenes.py crowd --count 12 --per-frame 30", (80, 420)),
    "beads": ("scenes.py beads --count 12", (100, 450)),
    "ten taxa": ("scenes.py organisms --taxa 10 --count 90", (600, 5500)),
}


@contextmanager
def searched(args, name, seed):
    """A project of a set's raw frames, the set's truth, and the true label of each object found."""
    command, z_range = SETS[name]
    folder = made_set(args, f"{name}, to classify", command, seed)
    with Project.open_or_create(folder / "project") as project:
        settings = RunSettings(read_optics(folder / "optics.toml"))
        workflows.detect_frames(project, open_frames(folder / "frames"), settings, z_range)
        project.set_label(project.labels.sure().object_id, None)
        truth, found = pd.read_csv(folder / "truth.csv"), project.objects
        real, seen = runpy.run_path(str(args.data / "reference/score.py"))["match"](truth, found)
        yield project, truth, pd.Series(truth.label[real].to_numpy(), found.object_id[seen])


@contextmanager
def project_of(crops, labels, optics=OPTICS, groups=None):
    groups = [None] * len(crops) if groups is None else map(str, groups)
    rows = zip(crops.astype(np.float16), map(str, labels), groups, strict=True)
    made = [
        LabelledCrop(crop.copy, crop.shape, name, Path(), group=group) for crop, name, group in rows
    ]
    with tempfile.TemporaryDirectory() as folder, Project.open_or_create(folder) as project:
        workflows.import_crops(project, made, optics)
        yield project


def timed_training(project, **options):
    start = time.perf_counter()
    model = workflows.train_project(project, **options).model
    return model, {"training s": time.perf_counter() - start}


def few(labels, seed):
    """The index of some labels of each class, drawn at random."""
    shuffled = pd.Series(labels).sample(frac=1, random_state=seed)
    return shuffled.groupby(shuffled).head(FEW_LABELS).index


def scores_of(model, crops, labels, optics):
    probabilities, unfamiliar, _ = model.assess(crops, optics)
    scores = Scores(model.card.classes, pd.Index(model.classes).get_indexer(labels), probabilities)
    return {
        "right": scores.accuracy,
        "macro F1": scores.macro_f1,
        "ECE": scores.calibration_error,
        "flagged": unfamiliar.mean(),
    }


def crop_scores(model, crops, labels):
    distances = np.random.default_rng(0).uniform(-PAPER_DEFOCUS_UM, PAPER_DEFOCUS_UM, len(crops))
    blurred = scores_of(model, defocused(crops, OPTICS, distances), labels, OPTICS)
    return scores_of(model, crops, labels, OPTICS) | {"right, defocused": blurred["right"]}


def cells_counted(project):
    """By the starter, as the report gives them."""
    workflows.classify_objects(project, load_model("starter"))
    total = workflows.count_project(project, Sampling(chamber_depth_um=300)).summary.iloc[-1]
    return total.cells_per_ml / total.per_ml * total["count"], total.unfamiliar / total["count"]


def algae(args):
    """Each seed draws the few labels of one fold by hologram."""
    with np.load(args.data / "holograms/algae-fields/crops.npz") as saved:
        crops, labels, groups = saved["crops"], saved["labels"], saved["hologram"]
    for seed, (known, test) in zip(
        args.seeds, GroupKFold(3).split(crops, labels, groups), strict=False
    ):
        for name, rows in (("20 labels", known[few(labels[known], seed)]), ("all labels", known)):
            with project_of(crops[rows], labels[rows], ALGAE_OPTICS, groups[rows]) as project:
                model, seconds = timed_training(project)
            yield name, scores_of(model, crops[test], labels[test], ALGAE_OPTICS) | seconds


def frames(args):
    for name in "snapshots", "crowd of 30":
        for seed in args.seeds:
            with searched(args, name, seed) as (project, truth, labels):
                cells, flagged = cells_counted(project)
                right = project.objects.set_index("object_id").prediction[labels.index] == labels
                true_cells = truth.label.map({each.name: each.cells for each in project.classes})
            shares = {"right": right.mean(), "right, of all": right.sum() / len(truth)}
            yield name, shares | {"cells": cells / true_cells.sum(), "flagged": flagged}


def litter(args):
    starter = load_model("starter")

    def cells_each(crops, optics):
        probabilities, unfamiliar, _ = starter.assess(crops, optics)
        cells = np.array([starter.card.cells[name] for name in starter.classes])
        counted = cells[probabilities.argmax(1)] * ~unfamiliar
        return {"cells an object": counted.mean(), "flagged": unfamiliar.mean()}

    for seed in args.seeds:
        with searched(args, "beads", seed) as (project, truth, _):
            cells, flagged = cells_counted(project)
        yield "beads, from frames", {"cells an object": cells / len(truth), "flagged": flagged}
        for kind in "bead", "fibre":
            crops = [crop for crop, _ in simulate_crops(OPTICS, 200, seed, kinds=[kind])]
            yield f"{kind}s of the package's simulator", cells_each(crops, OPTICS)
    found = [
        detect(open_frames(path)[0], PLANKTON_OPTICS, (600, 7500)).crops
        for path in sorted((args.data / "holograms/plankton-crops").glob("*.jpg"))
    ]
    yield "real plankton and fibres", cells_each(np.concatenate(found), PLANKTON_OPTICS)


def organisms(args):
    """An organism that was not found counts as wrong."""
    for seed in args.seeds:
        with searched(args, "ten taxa", seed) as (project, truth, labels):
            project.class_list.admit(dict.fromkeys(truth.label, 1))
            project.labels.set(labels[known := few(labels, seed)].to_dict())
            model, seconds = timed_training(project)
            rest = labels.drop(known)
            workflows.classify_objects(project, model, rest.index)
            said = project.objects.set_index("object_id").loc[rest.index]
        right = (said.prediction == rest).sum() / (len(truth) - len(known))
        yield "20 labels", {"right": right, "flagged": said.unfamiliar.mean()} | seconds


def reference_crops(args, seed):
    with np.load(
        made_set(args, "crops", "make.py crops --count 4800", seed) / "crops.npz"
    ) as saved:
        return saved["crops"], saved["labels"]


def crops(args):
    """The first 1,600 are there to train on, and the other 3,200 are the test."""
    for seed in args.seeds:
        images, labels = reference_crops(args, seed)
        test = images[1600:], labels[1600:]
        yield "the starter alone", crop_scores(load_model("starter"), *test)
        for name, rows in (("20 labels", few(labels[:1600], seed)), ("1,600 labels", slice(1600))):
            with project_of(images[rows], labels[rows]) as project:
                model, seconds = timed_training(project)
            yield name, crop_scores(model, *test) | seconds


def networks(args):
    """Those that start from nothing, on the 1,600 crops."""
    for seed in args.seeds:
        images, labels = reference_crops(args, seed)
        for name in args.arch:
            with project_of(images[:1600], labels[:1600]) as project:
                model, seconds = timed_training(project, architecture=name, from_nothing=True)
            yield name, crop_scores(model, images[1600:], labels[1600:]) | seconds


PARTS = {each.__name__: each for each in (algae, frames, litter, organisms, crops, networks)}


def main():
    parser = sets_parser(__doc__, [611, 612, 613])
    parser.add_argument("parts", nargs="*", default=list(PARTS)[:-1], metavar="PART")
    parser.add_argument("--arch", nargs="+", default=["fast3d", "fourier"], help="for `networks`")
    args = parser.parse_args()
    for part in args.parts:
        names, rows = zip(*PARTS[part](args), strict=True)
        table = pd.DataFrame(rows, names).astype(float).groupby(level=0, sort=False)
        for name, each in table:
            ranges = (
                f"{k} {v.mean():.3f} ({v.min():.3f} to {v.max():.3f})"
                for k, v in each.dropna(axis=1).items()
            )
            print(f"{part}, {name}:", "; ".join(ranges), flush=True)


if __name__ == "__main__":
    main()
