"""Telling objects from their fringes, by taking each object's hologram out of the frame in turn.

Fringes, caustics and twin images belong to an object that is stronger than they are. Once its
hologram is gone so are they, while a faint neighbour stays.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from napari_holo3d.optics.candidates import THRESHOLD, Candidate, spot_gain
from napari_holo3d.optics.passband import Passband
from napari_holo3d.optics.scattered import Scattered, energy, overlap

_SURVIVING_SHARE = 0.4
_OUTLINE_SHARE = 0.08
_OUTLINE_SPECKLES = 7.0
_PIECE_PERIODS = 12
_SKIRT_PERIODS = 1.0
_BRIGHT_PHASE = math.radians(80)
_BRIGHT_FACTOR = 4.0

_Filters = dict[float, tuple[torch.Tensor, torch.Tensor]]


@dataclass(frozen=True)
class Piece:
    """An object, or part of a large one: pixels of the swept grid that are in focus together."""

    pixels: NDArray[np.int64]
    energies: NDArray[np.float32]
    z_um: float
    peak: float
    contrast: float


def peel(light: Scattered, band: Passband, candidates: list[Candidate]) -> list[Piece]:
    """The candidates that no stronger one explains, with their outlines."""
    residual = replace(light, field=light.field.clone())
    unexplained = np.ones(len(candidates), bool)
    places = np.array([(spot.row, spot.column) for spot in candidates])
    pieces = []
    filters: _Filters = {}
    for index, candidate in enumerate(candidates):
        if not unexplained[index]:
            continue
        site = _Site(residual, band, candidate, filters)
        if not site.holds_object():
            continue
        outline = site.outline()
        support = ndimage.distance_transform_edt(~outline) <= _SKIRT_PERIODS * site.period_px
        site.subtract(support)
        corner = np.array([candidate.row, candidate.column]) - site.half
        pieces.append(
            Piece(
                np.argwhere(outline) + corner,
                site.spots[outline],
                candidate.z_um,
                candidate.energy,
                site.peak / site.speckle,
            )
        )
        (near,) = np.nonzero(((places >= corner) & (places < corner + len(support))).all(1))
        unexplained[near] &= ~support[*(places[near] - corner).T]
    return pieces


class _Site:
    """What is left of the frame round a candidate, reconstructed at the candidate's depth."""

    def __init__(
        self, residual: Scattered, band: Passband, candidate: Candidate, filters: _Filters
    ) -> None:
        self.residual, self.candidate = residual, candidate
        pixel_um, top = residual.optics.pixel_um, band.top(candidate.z_um)
        self.period_px = 1 / (top * pixel_um)
        self.half = math.ceil(_PIECE_PERIODS * self.period_px)
        reach_px = min(band.reach_um(candidate.z_um) / pixel_um, max(residual.shape))
        self.window, self.corner = residual.around(
            candidate.row, candidate.column, max(self.half, reach_px + self.half / 2)
        )
        middle = self.window.shape[0] // 2
        self.box = (slice(middle - self.half, middle + self.half),) * 2
        self.back, gain = _filters(self.window, candidate.z_um, top, filters)
        self.spectrum = torch.fft.fft2(self.window.field) * self.back
        field = torch.fft.ifft2(self.spectrum * gain)[self.box]
        self.spots = energy(field).cpu().numpy()
        self.phase = field[self.half, self.half].angle().item()
        self.peak = float(self.spots[self.half, self.half])
        self.speckle = max(_quiet_level(self.spots), candidate.speckle)

    def holds_object(self) -> bool:
        survived = self.peak > _SURVIVING_SHARE * self.candidate.energy
        threshold = THRESHOLD * (_BRIGHT_FACTOR if abs(self.phase) < _BRIGHT_PHASE else 1)
        return survived and self.peak > threshold * self.speckle

    def outline(self) -> NDArray[np.bool_]:
        level = max(_OUTLINE_SHARE * self.peak, _OUTLINE_SPECKLES * self.speckle)
        labels, _ = ndimage.label(self.spots > level, np.ones((3, 3)))
        return ndimage.binary_fill_holes(labels == labels[self.half, self.half])

    def subtract(self, support: NDArray[np.bool_]) -> None:
        """Fit a field inside `support` to the window, and take its hologram out of the residual."""
        hologram = self.window.field
        mask = torch.zeros(hologram.shape, device=hologram.device)
        mask[self.box] = torch.from_numpy(support)
        here, there = overlap(self.residual.shape, *self.corner, hologram.shape)
        # Light that the twin image shares with the object is counted twice by the first step,
        # and the half step puts that right.
        for turn, step in enumerate((1.0,) if hologram.is_complex() else (1.0, 0.5)):
            spectrum = torch.fft.fft2(hologram) * self.back if turn else self.spectrum
            inside = torch.fft.ifft2(spectrum) * mask
            seen = torch.fft.ifft2(torch.fft.fft2(inside) * self.back.conj())[there]
            hologram[there] -= step * (seen if hologram.is_complex() else 2 * seen.real)
        self.residual.field[here] = hologram[there]


def _filters(
    window: Scattered, z_um: float, top: float, filters: _Filters
) -> tuple[torch.Tensor, torch.Tensor]:
    if z_um not in filters:
        filters[z_um] = window.kernel.transfer(-z_um), spot_gain(window, top)
    return filters[z_um]


def _quiet_level(energies: NDArray[np.float32]) -> float:
    """The speckle's mean energy from its lower quartile, since an object may fill the rest."""
    sample = energies[::2, ::2].ravel()
    return float(np.partition(sample, len(sample) // 4)[len(sample) // 4]) / math.log(4 / 3)
