"""Frames together with the settings that turn them into fields."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray

from napari_holo3d.data.formats import Images
from napari_holo3d.data.frames import Frames, image_paths, open_frames
from napari_holo3d.data.identity import IdentifiedFrames, lighting_digest
from napari_holo3d.errors import InputError, UnreadableFrameError
from napari_holo3d.optics.background.exposure import exposure_fault, usual_levels
from napari_holo3d.optics.background.median import median_background
from napari_holo3d.optics.background.normalisation import (
    checked_frame,
    estimate_illumination,
    is_subtracted,
    normalise_field,
)
from napari_holo3d.optics.background.rolling import RunBackground, Windows, spread_over
from napari_holo3d.optics.reconstruction.refocuser import Refocuser
from napari_holo3d.optics.reconstruction.scattered_field import ScatteredField
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import MIN_MEDIAN_FRAMES, Calibration, DepthRange, RunSettings, short_hash

_LEVEL_SAMPLES = 9

BackgroundMethod = Literal["given", "median of the run", "estimated from each frame"]


def background_files(background: Iterable[str]) -> set[Path]:
    """The image files that a background names.

    Parameters
    ----------
    background : iterable of str
        Files or folders.

    Returns
    -------
    set of Path

    Examples
    --------
    >>> len(background_files(["run"]))
    8
    """
    return {file for each in background for file in image_paths(Path(each))}


def _median_image(path: str) -> torch.Tensor:
    frames = open_frames(path)
    return median_background([checked_frame(frames[n]) for n in spread_over(range(len(frames)))])


class Recording:
    """A run's holograms, each ready to refocus against the background. Threads may share one.

    Making one reads the background and tries a hologram, so bad input fails here, before anything
    is stored. Hologram `index` starts at frame `index * frames_each`.

    Parameters
    ----------
    frames : Frames or sequence of ndarray
        Camera frames, in grey levels.
    settings : RunSettings
        How they become fields.
    progress : Progress, optional
        Called as the work goes on. It may raise `Cancelled`.

    Attributes
    ----------
    frames_each : int
        The frames in a hologram.
    frame_shape : tuple of int
        Height and width, in pixels.
    has_fields : bool
        Whether the phase at the sensor is known.
    background_method : str
        Where the background comes from.

    Raises
    ------
    InputError
        If no hologram can be read, or the frames don't suit the settings.

    Examples
    --------
    >>> recording = Recording(frames, RunSettings(optics))
    >>> len(recording), recording.view(0).field(250).shape
    (8, (256, 256))
    """

    def __init__(self, frames: Images, settings: RunSettings, progress: Progress = silent) -> None:
        self.frames, self.settings = frames, settings
        self._calibration = Calibration(cache(_median_image))
        self.frames_each = settings.geometry.frames_each(len(frames))
        self._first_length = len(frames)
        self._lock = threading.Lock()
        self._latest: tuple[int, Refocuser] | None = None
        self._background_lock = threading.Lock()
        self._files = [each.path for each in frames.sources] if isinstance(frames, Frames) else []
        self._background_files = background_files(settings.background)
        self._is_mixed = not self._background_files.issuperset(self._files)
        self._given = self._given_background() if settings.background else None
        self._own: RunBackground | None = None
        is_own = settings.sample == "flowing" and not settings.background
        self._windows = Windows(self._hologram_digests) if is_own else None
        self.background_method: BackgroundMethod = "estimated from each frame"
        if settings.background:
            self.background_method = "given"
        elif self._windows and len(self._windows.distinct) >= MIN_MEDIAN_FRAMES:
            own = RunBackground(self._raw_hologram, self._windows)
            tried = (own.at(index, progress) for index in spread_over(range(len(self)), 3))
            if any(each is not None for each in tried):
                self._own, self.background_method = own, "median of the run"
        first = self._first_readable_view()
        self.frame_shape, self.has_fields = first.shape, first.sensor_field.is_complex()

    def __len__(self) -> int:
        return len(self.frames) // self.frames_each

    @property
    def notes(self) -> list[str]:
        """What was found out about the geometry, for the user to check."""
        return self.settings.geometry.notes(self._calibration)

    def grown(self, later: IdentifiedFrames, progress: Progress = silent) -> "Recording":
        """The recording with more frames at its end, at little cost for those that it had.

        Parameters
        ----------
        later : IdentifiedFrames
            They follow its own, which must be identified too.
        progress : Progress, optional
            Called as the work goes on. It may raise `Cancelled`.

        Returns
        -------
        Recording
        """
        assert isinstance(self.frames, IdentifiedFrames)
        frames = IdentifiedFrames(self.frames.identities | later.identities)
        # What was judged from a few frames, such as their usual light, is judged again.
        is_outgrown = len(frames) >= 2 * self._first_length or (self._windows and not self._own)
        if is_outgrown or self.settings.geometry.has_steps:
            return Recording(frames, self.settings, progress)
        with self._background_lock:
            grown = copy(self)
            grown.frames, grown._latest = frames, None
            grown._lock, grown._background_lock = threading.Lock(), threading.Lock()
            grown._files = self._files + [each.path for each in later.sources]
            grown._is_mixed = not self._background_files.issuperset(grown._files)
            grown._hologram_digests = self._hologram_digests + grown._digests_from(len(self))
            if self._own:
                grown._windows = Windows(grown._hologram_digests)
                grown._own = self._own.grown(grown._raw_hologram, grown._windows)
        return grown

    def view(self, index: int) -> Refocuser:
        """One hologram's refocuser. The latest is kept, so asking again costs nothing.

        Parameters
        ----------
        index : int
            The hologram, from 0.

        Returns
        -------
        Refocuser

        Raises
        ------
        UnreadableFrameError
            If its frames are damaged, or don't fit the background.
        """
        with self._lock:
            if self._latest is None or self._latest[0] != index:
                self._latest = index, self.new_view(index)
            return self._latest[1]

    def check_searchable(self, z_range: DepthRange) -> None:
        """Refuse a range that no hologram could be searched over.

        Parameters
        ----------
        z_range : DepthRange
            In µm from the sensor.

        Raises
        ------
        InputError
            If it can't be searched.
        """
        view = self._first_readable_view()
        ScatteredField.of(view).searchable(view.beam.equivalent_range(z_range))

    def is_settled(self, index: int) -> bool:
        """Whether more frames at the end would leave a hologram's background as it is.

        Parameters
        ----------
        index : int
            The hologram, from 0.

        Returns
        -------
        bool
        """
        return self._windows is None or self._windows.is_settled(index)

    @cached_property
    def settings_key(self) -> str:
        """What changes when the settings do, or the content of the files that they name."""
        settings, geometry = self.settings, self.settings.geometry.with_files(lambda _: 1.0)
        unnamed = replace(settings, background=(), geometry=geometry)
        return short_hash((unnamed.to_json(), lighting_digest(settings)))

    def steps_key(self, index: int) -> str:
        """What changes when any of a hologram's phase steps does. It is empty for single frames.

        Parameters
        ----------
        index : int
            The hologram, from 0.

        Returns
        -------
        str
        """
        return self._hologram_digests[index] if self.frames_each > 1 else ""

    def background_key(self, index: int) -> str:
        """What changes when the frames do that a hologram's own background comes from.

        Parameters
        ----------
        index : int
            The hologram, from 0.

        Returns
        -------
        str
        """
        return self._windows.key(index) if self._own and self._windows else ""

    def is_background(self, index: int) -> bool:
        """Whether a hologram is of the given background, and lies among those of the sample.

        Parameters
        ----------
        index : int
            The hologram, from 0.

        Returns
        -------
        bool
        """
        return self._is_mixed and self._files[index * self.frames_each] in self._background_files

    def reads(self, path: Path) -> bool:
        """Whether a file holds any of its frames, or of its background's.

        Parameters
        ----------
        path : Path
            It need not exist.

        Returns
        -------
        bool
        """
        files = filter(Path.exists, {*self._files, *self._background_files})
        return path.exists() and any(map(path.samefile, files))

    def first_frame(self, index: int) -> NDArray[Any]:
        """A hologram as the camera recorded it.

        Parameters
        ----------
        index : int
            The hologram, from 0.

        Returns
        -------
        ndarray
            Its first frame, in grey levels.
        """
        return self.frames[index * self.frames_each]

    def background(self, index: int) -> NDArray[Any]:
        """The background in use for a hologram: an intensity, or a complex field.

        Parameters
        ----------
        index : int
            The hologram, from 0.

        Returns
        -------
        ndarray
            Shaped like a frame.
        """
        if (background := self._background_at(index)) is not None:
            return background.cpu().numpy()
        hologram = self._hologram(self.frames, index)
        if hologram.is_complex():
            return np.ones(hologram.shape, np.complex64)
        return estimate_illumination(hologram).cpu().numpy()

    def frame_name(self, index: int) -> str:
        """How to name a hologram to a person.

        Parameters
        ----------
        index : int
            The hologram, from 0.

        Returns
        -------
        str
        """
        if not isinstance(self.frames, Frames):
            return f"frame {index * self.frames_each}"
        path, page = self.frames.sources[index * self.frames_each]
        return f"{path.name}, page {page + 1}" if page else path.name

    def new_view(self, index: int, lit_only: bool = False) -> Refocuser:
        """`view`, without keeping it or waiting for another thread's.

        Parameters
        ----------
        index : int
            The hologram, from 0.
        lit_only : bool, default False
            Count a hologram that is dark, or blinded by glare, as unreadable.

        Returns
        -------
        Refocuser

        Raises
        ------
        UnreadableFrameError
            If its frames are damaged, or don't fit the background.
        """
        settings, background = self.settings, self._background_at(index)
        try:
            hologram = self._read(index, lit_only)
            if background is not None and background.shape != hologram.shape:
                raise UnreadableFrameError(
                    f"The frame is {hologram.shape[1]} × {hologram.shape[0]} pixels but the "
                    f"background ({self.background_method}) is {background.shape[1]} × "
                    f"{background.shape[0]}: use frames and a background of one size."
                )
            if settings.geometry.gives_fields:
                hologram, background = normalise_field(hologram, background), None
            lighting = background, settings.background_level, settings.beam.source_distance_um
            return Refocuser(hologram, settings.optics, *lighting)
        except UnreadableFrameError as error:
            name = self.frame_name(index)
            if name.split(", page")[0] in str(error):
                raise
            raise UnreadableFrameError(f"{name}: {error}") from error

    def _hologram(self, frames: Images, index: int) -> torch.Tensor:
        steps = [frames[index * self.frames_each + step] for step in range(self.frames_each)]
        return self.settings.geometry.hologram(steps, self._calibration)

    def _read(self, index: int, lit_only: bool) -> torch.Tensor:
        steps = [self.frames[index * self.frames_each + step] for step in range(self.frames_each)]
        if lit_only:
            faults = [exposure_fault(step, self._usual_levels) for step in steps]
            if all(faults):  # One phase step may be dark, where the two beams cancel.
                raise UnreadableFrameError(str(faults[0]))
        return self._hologram(steps, 0)

    @cached_property
    def _hologram_digests(self) -> list[str]:
        return self._digests_from(0)

    def _digests_from(self, first: int) -> list[str]:
        """One for each hologram. Frames that are not identified get a block every 50."""
        indices = range(first, len(self))
        if not isinstance(self.frames, IdentifiedFrames):
            return [f"{(index + 25) % 50:02} {index}" for index in indices]
        digests, each = self.frames.digests, self.frames_each
        return [short_hash(digests[at * each : (at + 1) * each]) for at in indices]

    @cached_property
    def _usual_levels(self) -> dict[str, float]:
        def readable() -> Iterator[NDArray[Any]]:
            for index in spread_over(range(len(self.frames)), _LEVEL_SAMPLES):
                with suppress(UnreadableFrameError):
                    yield self.frames[index]

        return usual_levels(readable())

    def _given_background(self) -> torch.Tensor:
        given = open_frames(self.settings.background)
        if len(given) % self.frames_each:
            raise InputError(f"The background needs all {self.frames_each} steps: give each one.")
        if self.settings.geometry.has_steps:
            self._hologram(self.frames, 0)  # Unknown steps show best with a sample.
        indices = spread_over(range(len(given) // self.frames_each))
        return median_background([self._hologram(given, index) for index in indices])

    def _raw_hologram(self, index: int) -> torch.Tensor | None:
        hologram = self._read(index, lit_only=True)
        is_raw = hologram.is_complex() == self.settings.geometry.gives_fields
        return hologram if is_raw and not is_subtracted(hologram) and hologram.any() else None

    def _background_at(self, index: int) -> torch.Tensor | None:
        with self._background_lock:
            return self._own.at(index) if self._own else self._given

    def _first_readable_view(self) -> Refocuser:
        errors = []
        for index in spread_over(range(len(self))):
            try:
                return self.view(index)
            except UnreadableFrameError as error:
                errors.append(error)
        raise errors[0]
