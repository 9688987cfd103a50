"""The plankton photographs whose shapes the shipped networks learn from.

They are the LifeWatch FlowCam training set of the Flanders Marine Institute (Decrop and others,
doi 10.5281/zenodo.10554845, CC BY 4.0), as an `.npz` of flat `pixels`, `shapes` and `labels`.
"""

from functools import cache

import numpy as np

# No shipped network is trained on these, so that they can measure it.
KEPT_OUT_TAXA = (
    "Actinoptychus_splendens",
    "Bacillaria_paxillifer",
    "Biddulphia_alternans",
    "Chaetoceros_danicus",
    "Copepoda_adult",
    "Dinoflagellate_cyst",
    "Eucampia",
    "Guinardia_delicatula",
    "Lithodesmium_undulatum",
    "Paralia",
    "Protoperidinium",
    "Pseudo-nitzschia",
    "Stephanopyxis",
    "Tintinnopsis",
    "Tripos_fusus",
)
CREDIT = (
    "Some shapes are from the LifeWatch FlowCam photographs of the Flanders Marine Institute "
    "(Decrop and others, doi 10.5281/zenodo.10554845, CC BY 4.0)."
)


@cache
def read_photographs(path):
    """The images that may be trained on, and their taxa."""
    with np.load(path) as saved:
        pixels, shapes, taxa = saved["pixels"], saved["shapes"], saved["labels"]
    pieces = np.split(pixels, shapes.prod(1).cumsum())
    rows = np.flatnonzero(~np.isin(taxa, KEPT_OUT_TAXA))
    return [pieces[row].reshape(shapes[row]) for row in rows], taxa[rows].tolist()
