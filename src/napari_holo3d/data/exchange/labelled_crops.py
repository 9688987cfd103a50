"""Labelled crops from outside a project: an `.npz`, or a folder for each class."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import tifffile
from numpy.typing import NDArray

from napari_holo3d.data import formats
from napari_holo3d.data.exchange.archived_arrays import ArchivedArray
from napari_holo3d.data.exchange.tables import column_key, read_rows
from napari_holo3d.data.formats import optics_in
from napari_holo3d.data.formats.tiff import Tiff
from napari_holo3d.data.frames import PathLike, natural_order
from napari_holo3d.data.store.classes import checked_cells, name_key
from napari_holo3d.errors import InputError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import Optics

UNLABELLED_FOLDER, CLASSES_FILE = "_unlabelled", "classes.csv"

_GROUP_KEYS = ("group", "groups", "hologram")


class LabelledCrop(NamedTuple):
    """A crop that has been checked. Its pixels stay in its file until `image` is asked for.

    Crops of one `group`, such as a hologram, are never divided between training and validation.
    `cells` are those of its class, where its folder gives them.
    """

    read: Callable[[], NDArray[Any]]
    shape: tuple[int, ...]
    label: str
    path: Path
    has_phase: bool = True
    optics: Optics | None = None
    group: str | None = None
    cells: int | None = None

    @property
    def image(self) -> NDArray[np.float16]:
        """`(2, height, width)`: amplitude and phase. A grey picture's phase is 0."""
        with formats.reading(self.path):
            image = self.read()
        if image.shape != self.shape:
            raise InputError(f"{self.path} has changed since it was read: import it again.")
        return _checked(image, self.path)


def read_labelled_crops(
    paths: Iterable[PathLike], progress: Progress = silent
) -> list[LabelledCrop]:
    """Every crop in these archives and folders. One bad crop refuses them all.

    Only one crop's pixels are in memory at a time, so keep the files until they are imported.

    Parameters
    ----------
    paths : iterable of path-like
        Folders of class folders, or `.npz` files of `crops` `(N, 2, H, W)` and `labels`. An
        `.npz` may also hold each crop's `group` or `hologram`, as a number or a name.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Returns
    -------
    list of LabelledCrop
        For `workflows.import_crops`.

    Raises
    ------
    InputError
        If a path is missing, or holds something other than labelled crops.

    Examples
    --------
    >>> np.savez("crops.npz", crops=np.ones((2, 2, 64, 64)), labels=["SP", "debris"])
    >>> [crop.label for crop in read_labelled_crops(["crops.npz"])]
    ['SP', 'debris']
    """
    crops = []
    for path in dict.fromkeys(Path(each).expanduser().resolve() for each in paths):
        if path.is_dir():
            crops += _read_class_folders(path, progress)
        elif not path.exists():
            raise InputError(f"{path} does not exist: check the path.")
        elif path.suffix.lower() == ".npz":
            crops += _read_archive(path, progress)
        else:
            raise InputError(
                f"{path} can't be imported: give an .npz, a folder of class folders, or labels "
                "saved as CSV UTF-8."
            )
    return crops


def _read_archive(path: Path, progress: Progress) -> list[LabelledCrop]:
    with formats.reading(path), np.load(path) as archive:
        if not {"crops", "labels"} <= set(archive):
            raise InputError(f"The arrays are {list(archive)}: name them `crops` and `labels`.")
        images = ArchivedArray(path, "crops")
        try:
            labels = archive["labels"].astype(str)
            key = next((name for name in _GROUP_KEYS if name in archive), None)
            groups = archive[key].astype(str) if key else np.full(labels.shape, "")
        except ValueError as error:
            raise InputError(
                "The labels or groups are not plain text: save them with `dtype=str`."
            ) from error
    if len(images.shape) != 4 or images.shape[1] != 2 or labels.shape != images.shape[:1]:
        raise InputError(
            f"{path} holds crops shaped {images.shape} and labels shaped {labels.shape}: "
            "save them as (N, 2, height, width) and (N,)."
        )
    if groups.shape != labels.shape:
        raise InputError(
            f"{path} holds {len(labels)} labels, but `{key}` is shaped {groups.shape}: give each "
            "crop one number or name there."
        )
    names = [label.strip() for label in labels.tolist()]
    if not names or not all(names):
        raise InputError(f"{path} has no crops, or a blank label: give each crop a class name.")
    crops, shape = [], images.shape[1:]
    for done, (name, group) in enumerate(zip(names, groups.tolist(), strict=True)):
        progress(done, len(names), "Reading the crops")
        with formats.reading(path):
            image = images.row(done)
        _checked(image, path)
        read = partial(images.row, done)
        crops.append(LabelledCrop(read, shape, name, path, group=group.strip() or None))
    return crops


def _read_class_folders(folder: Path, progress: Progress) -> list[LabelledCrop]:
    paths = natural_order(
        path
        for path in folder.glob("*/*")
        if formats.is_image_file(path)
        and not path.parent.name.startswith(".")
        and path.parent.name != UNLABELLED_FOLDER
    )
    if not paths:
        raise InputError(
            f"{folder} has no class folders with labelled crops: put each crop in a folder "
            "named after its class, and give the folder above those."
        )
    crops, cells = [], _read_cells(folder / CLASSES_FILE)
    for done, path in enumerate(paths):
        progress(done, len(paths), "Reading the crops")
        with formats.reading(path):
            image, has_phase = _read_crop(path)
            recorded = optics_in(path)
            is_whole = {"wavelength_um", "pixel_um", "medium_index"} <= set(recorded)
            optics = Optics(**recorded) if is_whole else None
        label = unquote(path.parent.name).strip()
        shape = _checked(image, path).shape
        crop = LabelledCrop(partial(_read_image, path), shape, label, path, has_phase, optics)
        crops.append(crop._replace(cells=cells.get(name_key(label))))
    return crops


def _read_cells(path: Path) -> dict[str, int]:
    """By the key of each class's name, from the table that an export leaves beside its folders."""
    if not path.is_file():
        return {}
    header, *rows = read_rows(path, ["class"])
    table = [dict(zip(map(column_key, header), row, strict=False)) for row in rows]
    return {
        name_key(row["class"]): checked_cells(row["cells"]) for row in table if row.get("cells")
    }


def _read_image(path: Path) -> NDArray[Any]:
    return _read_crop(path)[0]


def _read_crop(path: Path) -> tuple[NDArray[Any], bool]:
    """Amplitude and phase, and whether the file held the phase."""
    suffix = path.suffix.lower()
    if suffix in (".npy", *Tiff.suffixes):
        array = (np.load(path) if suffix == ".npy" else tifffile.imread(path)).squeeze()
        if array.ndim == 2 and np.iscomplexobj(array):
            return np.stack([np.abs(array), np.angle(array)]), True
        if array.ndim == 3 and 2 in (array.shape[0], array.shape[-1]):
            return (array if len(array) == 2 else np.moveaxis(array, -1, 0)), True
    with formats.open_images(path) as images:
        if len(images) != 1:
            raise InputError(f"The file holds {len(images)} images: save each crop as a file.")
        grey = images[0].astype(np.float32)
    if not (median := np.median(grey)) > 0:
        raise InputError("The background is black: give amplitudes, which are bright when empty.")
    return np.stack([grey / median, np.zeros_like(grey)]), False


def _checked(image: NDArray[Any], path: Path) -> NDArray[np.float16]:
    # A NaN fails both comparisons.
    if image.dtype.kind not in "uif" or not (
        image[0].min() >= 0 and np.abs(image).max() <= np.finfo(np.float16).max
    ):
        raise InputError(
            f"{path} holds a crop that is not amplitude and phase: give finite real numbers, "
            "first the amplitude (1 in empty water, never negative) and then the phase."
        )
    return image.astype(np.float16)
