"""How many of the starter's classes change when crops are stored compactly."""

import numpy as np
from reference_sets import made_set, sets_parser

from napari_holo3d import Optics, load_model
from napari_holo3d.data.store.crops.encoding import compact, decoded


def compare(name, crops, optics):
    model, stored = load_model("starter"), np.array([decoded(compact(each)) for each in crops])
    before, after = (model.predict(each.astype(np.float32), optics) for each in (crops, stored))
    changed = before.argmax(1) != after.argmax(1)
    print(
        f"{name}: {changed.sum()} of {len(crops)} change class. The surest of those had a "
        f"probability of {before.max(1)[changed].max(initial=0):.2f}."
    )


if __name__ == "__main__":
    args = sets_parser(__doc__, seeds=[941, 942, 943]).parse_args()
    sets = [made_set(args, "400 crops", "make.py crops --count 400", seed) for seed in args.seeds]
    simulated = np.concatenate([np.load(each / "crops.npz")["crops"] for each in sets])
    compare("Simulated TRC", simulated, Optics(0.65, 0.5, 1.333))
    algae = np.load(args.data / "holograms/algae-fields/crops.npz")["crops"]
    compare("Real algae", algae, Optics(0.65, 0.58, 1.333))
