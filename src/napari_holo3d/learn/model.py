"""A trained classifier, and its file."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.torch
import torch
from numpy.typing import ArrayLike, NDArray

from napari_holo3d.data.files import writing
from napari_holo3d.data.frames import PathLike
from napari_holo3d.errors import InputError
from napari_holo3d.learn.architectures import architecture_named
from napari_holo3d.learn.checkpoints import weights_of
from napari_holo3d.learn.checksums import is_intact, with_checksum
from napari_holo3d.learn.inputs.examples import batch_size
from napari_holo3d.learn.inputs.sizer import Sizer
from napari_holo3d.learn.inputs.volumes import Volume
from napari_holo3d.learn.networks.base import Network
from napari_holo3d.learn.uncertainty import Uncertainty, radial_profile
from napari_holo3d.optics.arrays.device import default_device
from napari_holo3d.specs import Optics

FORMAT_VERSION = 2
STARTER_PATH = Path(__file__).with_name("starter.safetensors")

_METADATA_KEY = "napari-holo3d"
_MOST_COARSER = 3.0
_RECORDS = ("curves", "trained_on", "validated_on")


@dataclass(frozen=True)
class ModelCard:
    """What a model is and where it came from.

    `simulated` means that it saw only simulated data. `cells` holds each class's number of cells.
    `crop_um` is the width of its training crops, where its view could reach beyond them.
    """

    architecture: str
    classes: tuple[str, ...]
    optics: Optics
    volume: Volume
    origin: str
    simulated: bool = False
    cells: dict[str, int] = field(default_factory=dict, hash=False)
    crop_um: float | None = None

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT_VERSION} | asdict(self), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        if (version := fields.pop("format")) > FORMAT_VERSION:
            raise InputError(f"a newer napari-holo3d saved it in format {version}, so upgrade")
        grid = fields["volume"]
        plane = {"optics": Optics(**grid["optics"]), "planes_um": tuple(grid["planes_um"])}
        parsed = {
            "classes": tuple(fields["classes"]),
            "optics": Optics(**fields["optics"]),
            "volume": Volume(**grid | plane),
        }
        return cls(**fields | parsed)


class Assessment(NamedTuple):
    """`(N, classes)` probabilities, the flag on unfamiliar objects, and the network's features."""

    probabilities: NDArray[np.float32]
    unfamiliar: NDArray[np.bool_]
    features: NDArray[np.float32]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A classifier. Get one from `load_model`, or from `workflows.train_project`.

    Attributes
    ----------
    card : ModelCard
        What it is, and where it came from.
    network : Network
        The torch module.
    uncertainty : Uncertainty
        Its calibration, and its test for unfamiliar objects.
    name : str
        What tables and figures call it.
    curves : ndarray of float32
        A row an epoch: loss, accuracy, validation loss and validation accuracy.
    trained_on, validated_on : ndarray of int64
        Digests of every view of those objects, to leave them out later.
    sizer : Sizer or None
        Chooses each object's view, in the starter and the models that start from it.

    References
    ----------
    "Classification of Holograms with 3D-CNN": the volume input and the defocus augmentation.

    C. Guo, G. Pleiss, Y. Sun and K. Q. Weinberger, "On calibration of modern neural networks", ICML
    (2017), arXiv:1706.04599.

    Examples
    --------
    >>> model = load_model("starter")
    >>> crop = project.crops.of(project.object_ids()[0])
    >>> model.predict([crop.image], optics).shape
    (1, 7)
    >>> model.save("copy.safetensors")
    >>> load_model("copy.safetensors").classes == model.classes
    True
    """

    card: ModelCard
    network: Network
    uncertainty: Uncertainty
    name: str
    curves: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, 4), np.float32))
    trained_on: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    validated_on: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    sizer: Sizer | None = None

    @property
    def classes(self) -> list[str]:
        """The names of its classes, in the order of the probabilities."""
        return list(self.card.classes)

    @property
    def architecture(self) -> str:
        """The kind of network, such as `fast3d`."""
        return self.card.architecture

    @property
    def optics(self) -> Optics:
        """The optics of the crops that it was trained on."""
        return self.card.optics

    @property
    def description(self) -> str:
        """Its name, network and origin, in one line."""
        network = "" if self.name == self.architecture else f"{self.architecture}, "
        return f"{self.name}: {network}{self.card.origin}"

    def __repr__(self) -> str:
        return f"<Model {self.description}>"

    @cached_property
    def model_id(self) -> str:
        """The SHA-256 of its file."""
        return hashlib.sha256(self._bytes()).hexdigest()

    def predict(self, crops: ArrayLike, optics: Optics) -> NDArray[np.float32]:
        """Give each crop's calibrated probability of each class.

        The starter and the models trained from it take any optics. Others resample the crops.

        Parameters
        ----------
        crops : array_like
            Shaped `(N, 2, H, W)`: amplitude, and phase in radians.
        optics : Optics
            Those of the crops.

        Returns
        -------
        ndarray of float32
            Shaped `(N, classes)`, in the order of `classes`.

        Raises
        ------
        InputError
            If the crops are misshapen or not finite, or their optics are too far from the model's.
        """
        return self.assess(crops, optics).probabilities

    @torch.inference_mode()
    def assess(self, crops: ArrayLike, optics: Optics) -> Assessment:
        """`predict`, with the flag on unfamiliar objects.

        Parameters
        ----------
        crops : array_like
            Shaped `(N, 2, H, W)`: amplitude, and phase in radians.
        optics : Optics
            Those of the crops.

        Returns
        -------
        Assessment
            A named tuple: `probabilities` `(N, classes)`, `unfamiliar` `(N,)`, and the network's
            `features`, a row a crop.

        Raises
        ------
        InputError
            As `predict` does.
        """
        images, volume = np.asarray(crops), self.card.volume
        if images.ndim != 4 or images.shape[1] != 2 or images.dtype.kind not in "fiu":
            raise InputError(
                "Crops are real numbers shaped (N, 2, H, W), amplitude then phase, "
                f"not {images.dtype} shaped {images.shape}."
            )
        volume.check(images.shape, optics)
        if self.card.crop_um:  # It has only ever seen empty water further out.
            margins = (np.subtract(images.shape[2:], self.card.crop_um / optics.pixel_um) / 2).clip(
                0
            )
            rows, columns = (slice(px, -px or None) for px in map(round, margins))
            images = images[..., rows, columns]
        probabilities = np.empty((len(images), len(self.classes)), np.float32)
        unfamiliar, step = np.empty(len(images), bool), batch_size(volume)
        vectors = np.empty((len(images), self.network.feature_count), np.float32)
        for start in range(0, len(images), step):
            rows = slice(start, start + step)
            scattered, zooms = volume.framed(images[rows], optics, self.sizer)
            if not scattered.sum().isfinite():
                raise InputError("The crops hold NaN or infinite values: leave those crops out.")
            planes = volume.planes(scattered, zooms)
            features = self.network.features(planes)
            probabilities[rows] = (
                self.uncertainty.probabilities(self.network.head(features)).cpu().numpy()
            )
            unfamiliar[rows] = (
                self.uncertainty.unfamiliar(features, radial_profile(planes)).cpu().numpy()
            )
            vectors[rows] = features.cpu().numpy()
        return Assessment(probabilities, unfamiliar | (not self.resolves(optics)), vectors)

    def resolves(self, optics: Optics) -> bool:
        """Whether such pixels are fine enough to show the detail that it tells classes by.

        Parameters
        ----------
        optics : Optics
            Those of some crops.

        Returns
        -------
        bool
            If false, its features still serve, but every object is unfamiliar.
        """
        return self.sizer is None or optics.pixel_um <= _MOST_COARSER * self.optics.pixel_um

    def uncalibrated(self) -> Self:
        """The network's own probabilities, with no temperature and no flags.

        Returns
        -------
        Model
            A model that shares this one's network.
        """
        return replace(self, uncertainty=Uncertainty(self.network.feature_count))

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the model as one safetensors file.

        Parameters
        ----------
        path : path-like
            The file to write.
        overwrite : bool, default False
            Whether to replace what is there.

        Raises
        ------
        InputError
            If the file exists and may not be replaced.
        """
        with writing(Path(path), overwrite) as partial:
            partial.write_bytes(self._bytes())

    def saved_as(self, path: PathLike, overwrite: bool = False) -> Self:
        """`save`, and give the model under its file's name.

        Parameters
        ----------
        path : path-like
            The file to write.
        overwrite : bool, default False
            Whether to replace what is there.

        Returns
        -------
        Model
            The same weights, renamed.

        Raises
        ------
        InputError
            As `save` does.
        """
        self.save(path, overwrite)
        return replace(self, name=_name_of(Path(path), self.card))

    def _bytes(self) -> bytes:
        tensors = weights_of(_parts(self.network, self.uncertainty, self.sizer))
        tensors |= {name: torch.tensor(getattr(self, name)) for name in _RECORDS}
        text = self.card.to_json()
        return safetensors.torch.save(with_checksum(tensors, text), {_METADATA_KEY: text})


def load_model(path: PathLike) -> Model:
    """Open a model file.

    Parameters
    ----------
    path : path-like
        The file, or `"starter"` for the shipped model, which is trained on simulation.

    Returns
    -------
    Model
        Ready to predict.

    Raises
    ------
    InputError
        If the file is missing, damaged, or from a newer version.

    Examples
    --------
    >>> load_model("starter").classes
    ['1TRC', '2TRC', '4TRC', '8TRC', '16TRC', 'SP', 'debris']
    """
    file = STARTER_PATH if str(path) == "starter" else Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no model file {file}: give one that `holo3d train` wrote.")
    try:
        with safetensors.safe_open(file, "pt") as opened:
            card = ModelCard.from_json(text := opened.metadata()[_METADATA_KEY])
            # Copies, since the file's own memory goes bad if it is replaced.
            tensors = {name: tensor.clone() for name, tensor in opened.get_tensors().items()}
        if not is_intact(tensors, text):
            raise InputError("it is damaged, so copy it again from its source, or train another")
        tensors.pop("checksum", None)
        network, records = new_network(card), {name: tensors.pop(name).numpy() for name in _RECORDS}
        uncertainty = Uncertainty(network.feature_count)
        sizer = Sizer().to(default_device()) if card.volume.follows_size else None
        _parts(network, uncertainty, sizer).eval().load_state_dict(tensors)
    except InputError as error:
        raise InputError(f"{file} can't be used: {str(error).rstrip('.')}.") from error
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{file} is not a whole Holo3D model: give one that `holo3d train` wrote."
        ) from error
    model = Model(card, network, uncertainty, _name_of(file, card), **records, sizer=sizer)
    # Projects know a model by its file, which an older format would not be saved as today.
    vars(model)["model_id"] = hashlib.sha256(file.read_bytes()).hexdigest()
    return model


def new_network(card: ModelCard) -> Network:
    """The network that a card describes, untrained."""
    design = architecture_named(card.architecture)
    return design.network(len(card.classes), card.volume).to(default_device())


def _parts(network: Network, uncertainty: Uncertainty, sizer: Sizer | None) -> torch.nn.Module:
    # These keys are the prefixes of the tensors in a model file.
    parts = {"network": network, "trust": uncertainty, "sizer": sizer}
    return torch.nn.ModuleDict({name: part for name, part in parts.items() if part is not None})


def _name_of(file: Path, card: ModelCard) -> str:
    name = file.name.removesuffix(".safetensors")
    return f"{name} (trained on simulation)" if card.simulated else name
