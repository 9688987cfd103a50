"""The commands that train and run models."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from napari_holo3d.cli.options import Overwrite, ProjectArgument
from napari_holo3d.cli.terminal import cancelling_on_ctrl_c, progress_bar, tell
from napari_holo3d.errors import Cancelled, InputError
from napari_holo3d.specs import ARCHITECTURES
from napari_holo3d.wording import counted

_DRAWN_COLUMNS = ["object_id", "label", "unsure", "file", "frame", "y_px", "x_px", "z_um"]
_ARCHITECTURE_HELP = " ".join(f"`{name}`: {text}" for name, text in ARCHITECTURES.items())


def train(
    folders: Annotated[list[Path], Argument(metavar="PROJECT", help="One project, or several.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file, such as my.safetensors.")],
    arch: Annotated[str, Option(metavar="A", help=_ARCHITECTURE_HELP)] = "fast3d",
    init: Annotated[
        str | None, Option(metavar="M", help="A model file to start from. `fast3d` uses `starter`.")
    ] = None,
    from_nothing: Annotated[
        bool, Option("--from-nothing", help="Start `fast3d` from random weights.")
    ] = False,
    seed: Annotated[int, Option(metavar="S", help="The same seed gives the same model.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a model on a project's labels. Ctrl-C keeps the best weights so far."""
    from napari_holo3d.data.files import check_output
    from napari_holo3d.data.store.project import Project

    check_output(out, overwrite)
    with ExitStack() as opened:
        projects = [opened.enter_context(Project.open(folder)) for folder in folders]

        from napari_holo3d.learn.model import load_model
        from napari_holo3d.workflows.classification.training import train_project

        start = None if init is None else load_model(init)
        with progress_bar() as bar, cancelling_on_ctrl_c(bar) as progress:
            training = train_project(
                projects, arch, start, seed, progress, from_nothing=from_nothing
            )
            training.model.save(out, overwrite)
    tell(*training.notes)
    print(f"Wrote {out}")
    if training.cancelled:
        raise Cancelled


def classify(
    folder: ProjectArgument,
    model: Annotated[str, Option(metavar="M", help="A model file, or `starter`.")],
) -> None:
    """Store a model's predictions. Labels stay as they are."""
    from napari_holo3d.data.store.project import Project

    with Project.open(folder) as project, progress_bar() as progress:
        from napari_holo3d.learn.model import load_model
        from napari_holo3d.workflows.classification.prediction import classify_objects

        classifier = load_model(model)
        tell(classifier.description)
        print(classify_objects(project, classifier, progress=progress))


def draw(
    folder: ProjectArgument,
    out: Annotated[Path, Option(metavar="FILE", help="A CSV of the objects, to label and import.")],
    count: Annotated[int, Option(metavar="N", min=1, help="How many objects to draw.")] = 50,
    overwrite: Overwrite = False,
) -> None:
    """Draw a random sample to label, which measures the classifier and corrects the counts."""
    from napari_holo3d.data.exchange.tables import write_csv
    from napari_holo3d.data.files import check_output
    from napari_holo3d.data.store.project import Project
    from napari_holo3d.workflows.counting.random_sample import draw_sample

    check_output(out, overwrite)
    with Project.open(folder) as project, progress_bar() as progress:
        ids = draw_sample(project, count, progress)
        table = project.select(ids).set_index("object_id").loc[ids].reset_index()
    # It holds no predictions, which would sway the labels.
    write_csv(table[_DRAWN_COLUMNS], out, overwrite)
    tell("Label them in order: in that file, which you then import, or in the viewer.")
    print(f"Wrote {counted(len(ids), 'object')}, drawn at random, to {out}")


def review(
    folder: ProjectArgument,
    model: Annotated[str, Option(metavar="M", help="The model whose features are compared.")],
) -> None:
    """Print the labels as CSV, those that cross-validated predictions most doubt first."""
    from napari_holo3d.data.exchange.tables import as_csv
    from napari_holo3d.data.store.project import Project

    with Project.open(folder) as project, progress_bar() as progress:
        if not any(project.labels.counts().values()):
            raise InputError("The project has no objects to review: detect or import some.")

        from napari_holo3d.learn.model import load_model
        from napari_holo3d.workflows.classification.review import review_labels

        doubts = review_labels(project, load_model(model), progress)
        table = doubts.rename_axis("object_id").reset_index().merge(project.labels.sure())
    print(as_csv(table), end="")
