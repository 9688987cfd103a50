"""How a project's counts were made, in words for a paper and as a table of settings."""

import platform
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from napari_holo3d.analysis.biovolume import SHAPES
from napari_holo3d.analysis.experiment import MEASURES
from napari_holo3d.data.store.project import Project
from napari_holo3d.specs import MIN_MEDIAN_FRAMES, DetectionLimits
from napari_holo3d.wording import counted, listed
from napari_holo3d.workflows.counting.counts import Counts

_REFERENCES = {
    "Matsushima and Shimobaba, 2009": "Band-limited angular spectrum method for numerical "
    "simulation of free-space propagation in far and near fields. Optics Express 17, 19662.",
    "Horvitz and Thompson, 1952": "A generalization of sampling without replacement from a finite "
    "universe. Journal of the American Statistical Association 47, 663.",
    "Fay and Feuer, 1997": "Confidence intervals for directly standardized rates: a method based "
    "on the gamma distribution. Statistics in Medicine 16, 791.",
    "Saerens and others, 2002": "Adjusting the outputs of a classifier to new a priori "
    "probabilities: a simple procedure. Neural Computation 14, 21.",
}
_LIBRARIES = {"torch": "PyTorch", "numpy": "NumPy", "scipy": "SciPy", "pandas": "pandas"}


def methods(
    project: Project, counts: Counts, accuracy: str, has_rates: bool
) -> tuple[str, dict[str, str]]:
    """The paragraph, and the references that it cites."""
    sentences = [*_recording(project, counts), *_classes(project, counts, accuracy)]
    sentences += _concentrations(counts)
    if has_rates:
        sentences.append(
            "Growth rates are slopes of a Poisson regression of "
            f"{MEASURES[counts.experiment.measures[0]].replace('C', 'c').replace('O', 'o')} on "
            "time. With replicates, a treatment's rate is the mean of theirs, with Student's "
            "interval, or that of counting alone where it is wider."
        )
    libraries = ", ".join(f"{name} {metadata.version(key)}" for key, name in _LIBRARIES.items())
    sentences.append(f"It ran on Python {platform.python_version()}, with {libraries}.")
    text = " ".join(sentences)
    return text, {cited: title for cited, title in _REFERENCES.items() if cited in text}


def settings_used(project: Project, counts: Counts) -> Iterator[tuple[str, str]]:
    """A heading and a line for each thing that is needed to repeat the counts."""

    def flat(values: dict[str, Any]) -> str:
        parts = (flat(v) if isinstance(v, dict) else f"{k} = {v}" for k, v in values.items() if v)
        return ", ".join(parts)

    runs, alike = {run.run_id: run for run in project.runs.all()}, defaultdict(list)
    kinds = ["run_id", "width_px", "height_px", "near_um", "far_um", "limits"]
    searches = counts.frames[kinds].drop_duplicates()
    for run_id, width, height, near, far, limits in searches.itertuples(index=False):
        search = f"{width} × {height} pixels, searched from {near:g} to {far:g} µm"
        alike[search, runs[run_id].settings, limits].append(runs[run_id].name)
    for (search, settings, limits), names in alike.items():
        yield "Folders", f"{listed(names, 30)}: {search}"
        yield "Their settings", flat(settings.to_dict())
        yield "Their limits", flat(asdict(limits))
    yield "Crops", f"{project.crop_px} pixels"
    yield "Cells an object", ", ".join(f"{each.name}: {each.cells}" for each in project.classes)
    for model_id, name in project.predictions.models():
        yield f"Model {name}", f"SHA-256 {model_id}"
    yield "Made", f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC, by {_program()}"


def _recording(project: Project, counts: Counts) -> Iterator[str]:
    frames = counts.frames
    searched = set(frames.run_id)
    runs = [run for run in project.runs.all() if run.run_id in searched]
    optics = [run.settings.optics for run in runs]
    kinds = _either(run.settings.geometry.kind.replace("inline", "in-line") for run in runs)
    yield (
        f"We analysed {counted(len(frames), f'{kinds} hologram')} of "
        f"{counted(len(counts.samples), 'sample')} with {_program()}, at a wavelength of "
        f"{_span(each.wavelength_um for each in optics)} µm, a pixel size of "
        f"{_span(each.pixel_um for each in optics)} µm and a refractive index of "
        f"{_span(each.medium_index for each in optics)}."
    )
    backgrounds = (
        "recorded apart"
        if run.settings.background
        else "the median of neighbouring frames"
        if run.settings.sample == "flowing" and run.frame_count >= MIN_MEDIAN_FRAMES
        else "estimated from each frame alone"
        for run in runs
        if not run.settings.geometry.gives_fields
    )
    if background := _either(backgrounds):
        yield f"The background was {background}."
    ranges = frames[["near_um", "far_um"]].drop_duplicates().itertuples(index=False)
    yield (
        "Fields were reconstructed by the angular spectrum method (Matsushima and Shimobaba, "
        f"2009). Objects were sought {_either(f'{a:g} to {b:g} µm' for a, b in ranges)} from the "
        "sensor, then focused and outlined by a convolutional network."
    )
    for limits in set(frames.limits) - {DetectionLimits()}:
        given = ", ".join(f"{name} {value:g}" for name, value in asdict(limits).items() if value)
        some = " of some frames" * (frames.limits.nunique() > 1)
        yield f"The search{some} was limited by {given}."


def _classes(project: Project, counts: Counts, accuracy: str) -> Iterator[str]:
    objects = counts.objects.drop_duplicates("event")
    if models := [name for _, name in project.predictions.models()]:
        yield f"Objects were classified by the model {' and '.join(models)}."
        yield accuracy or "Its accuracy on these samples was not measured."
    if labelled := int(objects.label.count()):
        yield f"Stored labels gave the class of {labelled} of the {len(objects)} objects."
    if "corrected_count" in counts.summary:
        yield (
            "Corrected counts allow for its mistakes, at each sample's own mixture of classes "
            "(Saerens and others, 2002)."
        )


def _concentrations(counts: Counts) -> Iterator[str]:
    known = [each for each in counts.samples.values() if each.volume_ml]
    if depths := [each.sampling.chamber_depth_um for each in known if not each.sampling.pumped_ml]:
        yield (
            "Concentrations are detections in the imaged volume of a chamber "
            f"{_span(filter(None, depths))} µm deep, less objects that were stuck."
        )
    if pumped := [each.sampling.pumped_ml for each in known if each.sampling.pumped_ml]:
        start = "Where water was pumped, they are" if depths else "Concentrations are"
        yield f"{start} objects tracked through the frames, each once, in {_span(pumped)} mL."
    if {each.sampling.dilution for each in known} - {1}:
        yield f"They allow for dilution by {_span(each.sampling.dilution for each in known)} times."
    if shares := [round(100 * r.share) for each in known for r in each.recoveries.values()]:
        yield (
            "Copies of a sample's own objects were planted in its frames, and the search found "
            f"{_span(shares)}% of them again. Where the loss was more than chance, each object was "
            "weighted by the recovery at its size and depth (Horvitz and Thompson, 1952)."
        )
    if known:
        yield (
            "Intervals are 95% gamma intervals (Fay and Feuer, 1997), in which all the views of an "
            "object are one event."
        )
        yield SHAPES
    if withheld := len(counts.samples) - len(known):
        yield f"No concentration is given for {counted(withheld, 'sample')}."


def _program() -> str:
    return f"napari-holo3d {metadata.version('napari-holo3d')}"


def _span(values: Iterable[float]) -> str:
    least, *_, most = sorted(list(values) * 2)
    return f"{least:g}" if least == most else f"{least:g} to {most:g}"


def _either(phrases: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(phrases))
