"""The classes and the networks on offer."""

from dataclasses import dataclass

ARCHITECTURES = {
    "fast3d": "3D and fast: three planes through the object. Trains from the starter in seconds.",
    "cnn3d": "The published 3D network, augmented. Trains in hours without a GPU.",
    "cnn2d": "The published 2D network: the focused plane alone.",
    "phase2d": "The published phase-only network: the focused plane's phase.",
    "fourier": "Learned filters on the complex spectrum, in place of fixed planes.",
}


@dataclass(frozen=True)
class ObjectClass:
    """A class that objects can be labelled as.

    Parameters
    ----------
    name : str
        The label.
    cells : int
        The cells that one such object holds.
    colour : str
        As `#rrggbb`.

    Examples
    --------
    >>> ObjectClass("pair", 2, "#00c08b").cells
    2
    """

    name: str
    cells: int
    colour: str


DEFAULT_CLASSES = (
    ObjectClass("1TRC", 1, "#56b4e9"),
    ObjectClass("2TRC", 2, "#00c08b"),
    ObjectClass("4TRC", 4, "#f0e442"),
    ObjectClass("8TRC", 8, "#ff9d00"),
    ObjectClass("16TRC", 16, "#ff4b3e"),
    ObjectClass("SP", 0, "#e07bd8"),
    ObjectClass("debris", 0, "#a67c52"),
)
