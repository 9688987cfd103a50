"""Telling objects from their fringes, by taking each object's hologram out of the frame in turn.

Fringes, caustics and twin images belong to an object that is stronger than they are. Once its
hologram is gone so are they, while a faint neighbour stays.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from napari_holo3d.optics.candidates import THRESHOLD, Candidate, spot_gain, strength
from napari_holo3d.optics.passband import Passband
from napari_holo3d.optics.scattered import Scattered, energy, overlap

_SURVIVING_SHARE = 0.4
_OUTLINE_SHARE = 0.08
_OUTLINE_SPECKLES = 7.0
_LOCAL_WEIGHT = 0.75
_PIECE_PERIODS = 12
_SKIRT_PERIODS = 1.0
_PLANES_KEPT = 32


@dataclass(frozen=True)
class Piece:
    """An object, or part of a large one.

    Attributes
    ----------
    seed : its strongest point.
    pixels, energies : `(N, 2)` pixels of the swept grid that it covers, and their energies.
    signal_to_noise : the seed's strength over the energy of the speckle round it.
    """

    seed: Candidate
    pixels: NDArray[np.int64]
    energies: NDArray[np.float32]
    signal_to_noise: float

    @cached_property
    def centre(self) -> NDArray[np.float64]:
        return np.average(self.pixels, 0, np.sqrt(self.energies))

    @property
    def radius(self) -> float:
        """Of the circle about `centre` that holds all its pixels."""
        return float(np.hypot(*(self.pixels - self.centre).T).max() + 0.5)


def peel(light: Scattered, band: Passband, candidates: list[Candidate]) -> list[Piece]:
    """The candidates that no stronger one explains, with their outlines, strongest first."""
    residual = replace(light, field=light.field.clone())
    lens_for = lru_cache(_PLANES_KEPT)(lambda z_um: _Lens(light, band, z_um))
    unexplained = np.ones(len(candidates), bool)
    places = np.array([(candidate.row, candidate.column) for candidate in candidates])
    pieces = []
    for index, candidate in enumerate(candidates):
        if not unexplained[index]:
            continue
        lens = lens_for(candidate.z_um)
        site = _Site(residual, lens, candidate)
        if not site.holds_object():
            continue
        outline = site.outline()
        support = ndimage.maximum_filter(outline, 2 * lens.skirt_px + 1)
        site.subtract(support)
        corner = places[index] - lens.half_px
        pixels = np.argwhere(outline) + corner
        pieces.append(Piece(candidate, pixels, site.energies[outline], site.peak / site.speckle))
        (near,) = np.nonzero(((places >= corner) & (places < corner + len(support))).all(1))
        unexplained[near] &= ~support[*(places[near] - corner).T]
    return pieces


class _Lens:
    """The window and the filters that all candidates at one depth share."""

    def __init__(self, light: Scattered, band: Passband, z_um: float) -> None:
        pixel_um, top = light.optics.pixel_um, band.top(z_um)
        period_px = min(1 / (top * pixel_um), max(light.shape) / 4)
        reach_px = min(band.reach_um(z_um) / pixel_um, max(light.shape))
        self.half_px = math.ceil(_PIECE_PERIODS * period_px)
        self.skirt_px = round(_SKIRT_PERIODS * period_px)
        self.radius_px = max(self.half_px, reach_px + self.half_px / 2)
        window, _ = light.around(0, 0, self.radius_px)
        middle = window.shape[0] // 2
        self.box = (slice(middle - self.half_px, middle + self.half_px),) * 2
        self.to_object = window.kernel.transfer(-z_um)
        self.to_spots = self.to_object * spot_gain(window, top)


class _Site:
    """What is left of the frame round a candidate, reconstructed at the candidate's depth."""

    def __init__(self, residual: Scattered, lens: _Lens, candidate: Candidate) -> None:
        self.residual, self.lens, self.candidate = residual, lens, candidate
        self.window, self.corner = residual.around(candidate.row, candidate.column, lens.radius_px)
        self.spectrum = torch.fft.fft2(self.window.field)
        field = torch.fft.ifft2(self.spectrum * lens.to_spots)[lens.box]
        energies, self.centre = energy(field), (lens.half_px, lens.half_px)
        self.peak = strength(field[self.centre], energies[self.centre], residual.carrier).item()
        self.energies = energies.cpu().numpy()
        # A large textured object fills the site, so the whole plane's speckle has a say too.
        local = max(_quiet_level(self.energies), candidate.speckle)
        self.speckle = local**_LOCAL_WEIGHT * candidate.speckle ** (1 - _LOCAL_WEIGHT)

    def holds_object(self) -> bool:
        return self.peak > max(_SURVIVING_SHARE * self.candidate.strength, THRESHOLD * self.speckle)

    def outline(self) -> NDArray[np.bool_]:
        level = max(_OUTLINE_SHARE * self.peak, _OUTLINE_SPECKLES * self.speckle)
        labels, _ = ndimage.label(self.energies > level, np.ones((3, 3)))
        return ndimage.binary_fill_holes(labels == labels[self.centre])

    def subtract(self, support: NDArray[np.bool_]) -> None:
        """Fit a field inside `support` to the window, and take its hologram out of the residual."""
        hologram, to_object = self.window.field, self.lens.to_object
        mask = torch.zeros(hologram.shape, device=hologram.device)
        mask[self.lens.box] = torch.from_numpy(support).to(mask)
        here, there = overlap(self.residual.shape, *self.corner, hologram.shape)
        # A whole step counts twice the light that an object shares with its twin image, and a half
        # step puts that right.
        for turn, step in enumerate((1.0,) if hologram.is_complex() else (1.0, 0.5)):
            spectrum = torch.fft.fft2(hologram) if turn else self.spectrum
            inside = torch.fft.ifft2(spectrum * to_object) * mask
            seen = torch.fft.ifft2(torch.fft.fft2(inside) * to_object.conj())[there]
            hologram[there] -= step * (seen if hologram.is_complex() else 2 * seen.real)
        self.residual.field[here] = hologram[there]


def _quiet_level(energies: NDArray[np.float32]) -> float:
    """The speckle's mean energy from its lower quartile, since an object may fill the rest."""
    sample = energies[::2, ::2].ravel()
    return float(np.partition(sample, len(sample) // 4)[len(sample) // 4]) / math.log(4 / 3)
