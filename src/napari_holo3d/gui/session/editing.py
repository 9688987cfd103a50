"""Finding and correcting objects."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from psygnal import Signal

from napari_holo3d.data.exchange.pictures import Field, field_of, framed
from napari_holo3d.data.store.crops import Crop
from napari_holo3d.data.store.history import Edit
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.gui.session.depth import DepthView
from napari_holo3d.gui.session.state import State
from napari_holo3d.optics.reconstruction.depth_stacks import focal_step_um, refocused
from napari_holo3d.optics.reconstruction.unwrapping import unwrap_phase
from napari_holo3d.progress import Progress
from napari_holo3d.specs import DetectionLimits
from napari_holo3d.wording import counted
from napari_holo3d.workflows.detection import editing
from napari_holo3d.workflows.detection.project_search import detect_project
from napari_holo3d.workflows.detection.run_search import DetectionSummary, detect_run
from napari_holo3d.workflows.recordings.runs import Run

T = TypeVar("T")

_FARTHEST_LOOK_IN_STEPS = 20


def _stepping(object_ids: Sequence[str], progress: Progress) -> Iterator[str]:
    for done, object_id in enumerate(object_ids):
        progress(done, len(object_ids), "Focusing")
        yield object_id


class Editing:
    """The Objects step.

    Deletions are written at once. Edits that cut a crop queue on a thread of their own,
    so neither waits for a long job.

    Attributes
    ----------
    crop : amplitude and phase of the selected object, at the depth in view.
    field : the part of the crop that holds the object.
    look_um : how much farther from the sensor than its focus it is seen. Nothing stores this.
    channel : what is shown large, and in the classes' examples: 0 for amplitude, 1 for phase.
    outline : its closed lines, from the crop's middle pixel. There are none away from its focus.
    outlines_shown : whether outlines are drawn, on the crop and on the frame.
    phase_known : false for the crop of a background-subtracted frame with no level.
    tool : what the mouse does to the objects, as the name of a Points layer's mode.
    """

    crop_changed = Signal()
    outlines_toggled = Signal()
    channel_changed = Signal()
    edit_finished = Signal()
    tool_chosen = Signal()
    tool_changed = Signal()

    def __init__(self, state: State, depth: DepthView) -> None:
        self._state, self._depth, self._jobs = state, depth, state.jobs
        self._edits, self._previews = state.jobs.task_queue(), state.jobs.task_queue()
        self.crop: NDArray[np.floating] | None = None
        self.outline: Sequence[NDArray[np.float32]] = ()
        self.outlines_shown = True
        self._stored: Crop | None = None
        self.field, self.channel = Field(), 0
        self.look_um = self.focal_step_um = self.pixel_um = 0.0
        self.phase_known = False
        self.tool = "pan_zoom"
        self._crop_of: tuple[object, ...] | None = None
        state.opened.connect(self._read_crop)
        depth.cleaning_changed.connect(self._read_crop)
        state.project_left.connect(self._close_after_edits)
        state.objects_changed.connect(self._follow_object)
        state.selection_changed.connect(self._follow_object)

    @property
    def pending(self) -> bool:
        """Whether an edit has yet to reach the table."""
        return self._edits.pending > 0

    def set_tool(self, tool: str) -> None:
        self.note_tool(tool)
        self.tool_chosen.emit()

    def note_tool(self, tool: str) -> None:
        """Record a tool that was chosen with napari's own controls."""
        self.tool = tool
        self.tool_changed.emit()

    def show_outlines(self, shown: bool) -> None:
        if shown != self.outlines_shown:
            self.outlines_shown = shown
            self.outlines_toggled.emit()

    def show_channel(self, channel: int) -> None:
        self.channel = channel
        self.channel_changed.emit()

    def look(self, steps: float) -> None:
        """See the selected object some focal steps deeper. It needs only the crop, and no frame."""
        if self._stored is not None:
            farthest = _FARTHEST_LOOK_IN_STEPS
            steps = min(max(self.look_um / self.focal_step_um + steps, -farthest), farthest)
            self.look_um = round(steps, 6) * self.focal_step_um
            self._show_look(self._stored)

    def keep_look(self) -> None:
        """Make the depth in view the selected object's focus."""
        self.nudge_focus(0)

    def detect(self, all_frames: bool, limits: DetectionLimits | None = None) -> None:
        state = self._state
        with self._jobs.reporting():
            run, range_um = state.need_run(), state.range_um
            indices = None if all_frames else [state.frame_index]
            self._jobs.start(
                "Detecting",
                lambda progress: detect_run(run, range_um, indices, progress, limits=limits),
                self._detected,
                state.refresh,
            )

    def detect_samples(self, limits: DetectionLimits | None = None) -> None:
        """Search every run of the project, in the range in view."""
        with self._jobs.reporting():
            project, range_um = self._state.need_project(), self._state.range_um
            self._jobs.start(
                "Detecting",
                lambda progress: detect_project(project, range_um, progress, limits),
                self._detected,
                self._state.refresh,
            )

    def _detected(self, summary: DetectionSummary) -> None:
        self._jobs.say(str(summary), *summary.notes)
        self.set_tool("select")

    def add(self, y_px: float, x_px: float) -> None:
        """Add an object at the depth in view."""
        index, z_um = self._state.frame_index, self._depth.z_um
        self.queue(
            lambda run: editing.add_object(run, index, y_px, x_px, z_um),
            lambda object_id: self._state.select([object_id]),
        )

    def move(self, positions: Mapping[str, tuple[float, float]]) -> None:
        self.queue(lambda run: editing.move_objects(run, positions))

    def preview_depth(self, z_um: float) -> None:
        """Show the selected object at another depth and in the same framing, without storing it."""
        run, row, index = self._state.run, self._state.current, self._state.frame_index
        if run is not None and row is not None and self.crop is not None:
            place = row.y_px, row.x_px, z_um, self.crop.shape[-1]
            self.look_um = 0.0
            self._previews.submit_latest(
                lambda: self._depth.view(run.recording, index).crop(*place), self._show_crop
            )

    def set_depth(self, z_um: float) -> None:
        """Give the selected object a manual focus."""
        if (row := self._state.current) is not None:
            self.queue(lambda run: editing.set_depth(run, row.object_id, z_um), self._refocused)

    def autofocus(self) -> None:
        with self._jobs.reporting():
            ids, range_um = self._state.need_selection(), self._state.range_um
            if len(ids) == 1:
                self.queue(
                    lambda run: editing.autofocus_objects(run, ids, range_um), self._refocused
                )
                return
            run = self._state.need_run()
            self._jobs.start(
                "Focusing",
                lambda progress: editing.autofocus_objects(run, _stepping(ids, progress), range_um),
                lambda _: self._jobs.say(f"Focused {counted(len(ids), 'object')}."),
                self._state.refresh,
            )

    def nudge_focus(self, steps: int) -> None:
        """Move the selected object's focus to some focal steps from the depth in view."""
        if (row := self._state.current) is not None and not self.pending:
            self.set_depth(np.nan_to_num(row.z_um) + self.look_um + steps * self.focal_step_um)

    def undo(self) -> None:
        self._replay(Project.undo, "Undid", "There is nothing to undo.")

    def redo(self) -> None:
        self._replay(Project.redo, "Redid", "There is nothing to redo.")

    def _replay(self, step: Callable[[Project], Edit | None], verb: str, nothing: str) -> None:
        def done(edit: Edit | None) -> None:
            self._jobs.say(nothing if edit is None else f"{verb}: {edit.action}.")
            if edit is not None:
                self._state.select(edit.object_ids)
                self._depth.follow_selection()

        with self._jobs.reporting():
            project = self._state.need_project()
            if self.pending:  # The latest edit is still on its way.
                self._edits.submit(lambda: step(project), done, self._finish)
            else:
                done(step(project))

    def queue(self, edit: Callable[[Run], T], done: Callable[[T], object] = lambda _: None) -> None:
        if (run := self._state.run) is None:
            self._jobs.report(InputError("These objects' frames are not open, so they can't move."))
        else:
            self._edits.submit(lambda: edit(run), done, self._finish)

    def _close_after_edits(self, project: Project) -> None:
        self._edits.submit(project.close, lambda _: None)

    def _finish(self) -> None:
        self._state.refresh()
        self._read_crop()
        self.edit_finished.emit()

    def _refocused(self, _: None) -> None:
        self._depth.follow_selection()

    def _follow_object(self) -> None:
        """Read the crop only if it can differ, so that a job's refreshes leave a preview alone."""
        if self._crop_key() != self._crop_of:
            self._read_crop()

    def _crop_key(self) -> tuple[object, ...] | None:
        row = self._state.current
        return None if row is None else (row.object_id, *map(str, (row.y_px, row.x_px, row.z_um)))

    def _read_crop(self) -> None:
        self._previews.drop_results()
        self._crop_of, row = self._crop_key(), self._state.current
        crop = None if row is None else self._state.need_project().crops.of(row.object_id)
        self.phase_known = crop is not None and crop.contrast_known
        self._stored, self.look_um = crop, 0.0
        if crop is None:
            self._show_crop(None)
            return
        self.focal_step_um, self.pixel_um = focal_step_um(crop.optics), crop.optics.pixel_um
        self.field = field_of(crop.clean_image, crop.outline)
        self._show_crop(framed(crop.clean_image), crop.outline)
        if self._depth.unwrap:
            self._show_look(crop)

    def _show_look(self, crop: Crop) -> None:
        look_um, unwrap = self.look_um, self._depth.unwrap

        def work() -> NDArray[np.floating]:
            image = framed(crop.clean_image)
            if look_um:
                image = refocused(image, look_um, crop.optics)
            return np.stack([image[0], unwrap_phase(image[1])]) if unwrap else image

        self._previews.submit_latest(
            work, lambda image: self._show_crop(image, () if look_um else crop.outline)
        )

    def _show_crop(
        self, crop: NDArray[np.floating] | None, outline: Sequence[NDArray[np.float32]] = ()
    ) -> None:
        self.crop, self.outline = crop, outline
        self.crop_changed.emit()
