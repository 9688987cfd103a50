"""Reconstructed fields as files, written a frame at a time."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray

from napari_holo3d.data.files import check_output, writing
from napari_holo3d.data.image_files import TIFF_SUFFIXES
from napari_holo3d.errors import InputError


def check_field_output(path: Path, overwrite: bool) -> None:
    """Refuse a name that `write_fields` could not use."""
    if path.suffix.lower() not in (".npy", *TIFF_SUFFIXES):
        raise InputError(
            f"{path} is neither .npy (the complex field) nor .tif (amplitude and phase): "
            "end its name with one of those."
        )
    check_output(path, overwrite)


def write_fields(
    path: Path,
    fields: Iterable[NDArray[np.complex64]],
    shape: tuple[int, ...],
    pixel_um: float,
    overwrite: bool = False,
) -> None:
    """Write 2D fields as one array of `shape`, which has a frame axis only for several frames."""
    check_field_output(path, overwrite)
    with writing(path, overwrite) as partial:
        if path.suffix.lower() == ".npy":
            _write_complex(partial, fields, shape)
        else:
            _write_amplitude_and_phase(partial, fields, shape, pixel_um)


def _write_complex(
    path: Path, fields: Iterable[NDArray[np.complex64]], shape: tuple[int, ...]
) -> None:
    with path.open("wb") as file:
        header = {"descr": "<c8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for field in fields:
            file.write(np.ascontiguousarray(field, "<c8").data)


def _write_amplitude_and_phase(
    path: Path, fields: Iterable[NDArray[np.complex64]], shape: tuple[int, ...], pixel_um: float
) -> None:
    tifffile.imwrite(
        path,
        (plane for field in fields for plane in (np.abs(field), np.angle(field))),
        shape=(*shape[:-2], 2, *shape[-2:]),
        dtype=np.float32,
        imagej=True,
        resolution=(1 / pixel_um, 1 / pixel_um),
        metadata={
            "axes": "TCYX" if len(shape) > 2 else "CYX",
            "unit": "um",
            "mode": "grayscale",
            "Labels": ["amplitude", "phase"] * int(np.prod(shape[:-2])),
        },
    )
