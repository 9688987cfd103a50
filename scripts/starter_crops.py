"""Simulate the crops that the starter is trained on. With the same `--work`, it resumes.

python scripts/starter_crops.py --photographs FILE.npz --work DIR
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from photographs import read_photographs

from napari_holo3d.data.files import writing
from napari_holo3d.simulation.species import Species
from napari_holo3d.simulation.training_crops import Specimens, detected_crops, lone_crops

SPECIES, SHARD_CROPS = 120, 500
SHARDS = {
    (detected_crops, "culture"): 28,
    (detected_crops, "organism"): 2,
    (detected_crops, "litter"): 1,
    (lone_crops, "culture"): 72,
    (lone_crops, "organism"): 84,
    (lone_crops, "alga"): 36,
    (lone_crops, "litter"): 10,
}


def write_shard(photographs, work, number, job):
    (make, source), path = job, work / f"crops_{number:03}.npy"
    if path.exists():
        return
    torch.set_num_threads(1)
    species = [Species.random(np.random.default_rng([1, each])) for each in range(SPECIES)]
    specimens, rng = (
        Specimens(*read_photographs(photographs), species),
        np.random.default_rng(number),
    )
    made = list(islice(make(specimens, source, rng), SHARD_CROPS))
    table = pd.DataFrame([each.truth for each in made]).assign(
        source=[each.source for each in made],
        pixel_um=[each.optics.pixel_um for each in made],
        detected=make is detected_crops,
    )
    table.to_csv(path.with_suffix(".csv"), index=False)
    with writing(path, overwrite=False) as part, part.open("wb") as file:
        np.save(file, np.array([each.crop for each in made], np.float16))


def read_shards(work):
    """Each shard's crops, and one table of the truth of all."""
    paths = sorted(work.glob("crops_???.npy"))
    table = pd.concat((pd.read_csv(path.with_suffix(".csv")) for path in paths), ignore_index=True)
    return [np.load(path, mmap_mode="r") for path in paths], table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photographs", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    jobs = [job for job, count in SHARDS.items() for _ in range(count)]
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write_shard, args.photographs, args.work), range(len(jobs)), jobs))


if __name__ == "__main__":
    main()
