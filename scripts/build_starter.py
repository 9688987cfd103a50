"""Rebuild the shipped starter from the crops of `starter_crops.py`. Run again, it resumes.

python scripts/build_starter.py --work DIR
"""

import argparse
import random
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from muon import Muon
from photographs import CREDIT
from starter_crops import read_shards
from torch import nn
from torch.nn.functional import cross_entropy, l1_loss, smooth_l1_loss

from napari_holo3d.learn.inputs.augmentation import Augmentation
from napari_holo3d.learn.inputs.examples import Examples
from napari_holo3d.learn.inputs.sizer import WINDOW_PX, Sizer, fitting_view_px
from napari_holo3d.learn.inputs.volumes import Volume, scattered_of
from napari_holo3d.learn.model import STARTER_PATH, Model, ModelCard, new_network
from napari_holo3d.learn.recipes import Recipe
from napari_holo3d.learn.training import fit_uncertainty
from napari_holo3d.learn.training_loop import settle_batch_norms
from napari_holo3d.simulation.crops import CULTURE_SHARES
from napari_holo3d.simulation.sample import SAMPLE_OPTICS
from napari_holo3d.simulation.specimens import CLASS_NAMES
from napari_holo3d.specs import DEFAULT_CLASSES

VOLUME = Volume(SAMPLE_OPTICS, 64, (-7.0, 0.0, 7.0), follows_size=True)
BATCH, SIZER_STEPS, HELD_OUT_EVERY = 96, 3000, 40
# The simulator's own variety does most of what augmentation does for a small set.
AUGMENTATION = Augmentation(
    defocus_um=3, shift=0.03, bend=0.015, stretch=0.07, contrast=0.2, noise=0.3, zoom=0.12
)
# Some other organisms look just like TRC, so they have less say in its classes.
OTHER_ORGANISMS_WEIGHT = 0.25
# Its own simulator flatters it, and it is only ever used on other data.
CAUTION = 1.3


def trained_sizer(shards, table, path):
    sizer = Sizer()
    if not path.exists():
        maps = torch.cat([sizer_maps(crops).half() for crops in shards])
        wanted = (fitting_view_px(column(table.radius_px)) / WINDOW_PX).log()
        optimiser = torch.optim.AdamW(sizer.parameters(), fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, SIZER_STEPS)
        for _ in range(SIZER_STEPS):
            rows = torch.randint(len(maps), (128,))
            views = maps[rows].float().rot90(random.randrange(4), (2, 3))
            loss = l1_loss(sizer(views.mT if random.random() < 0.5 else views), wanted[rows])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        print(f"The sizer's views are off by {loss.item():.0%}", flush=True)
        torch.save(sizer.state_dict(), path)
    sizer.load_state_dict(torch.load(path))
    return sizer


def sizer_maps(crops):
    """Some are blank round the edge, as smaller crops are once padded."""
    windows = []
    for piece in np.array_split(crops, 20):
        fields, edge = scattered_of(piece), random.randint(1, 40)
        fields[:4] = nn.functional.pad(fields[:4, :, edge:-edge, edge:-edge], [edge] * 4)
        windows.append(Sizer.maps(fields))
    return torch.cat(windows)


def framed_examples(shards, table, sizer, path):
    """Crops are framed in pixels, so their own optics only set their zooms."""
    targets = pd.Index(CLASS_NAMES).get_indexer(table.label)
    if not path.exists():
        pieces = ((each, SAMPLE_OPTICS) for crops in shards for each in np.array_split(crops, 20))
        made = Examples.of(pieces, targets, VOLUME, sizer)
        torch.save(
            (made.fields, made.zooms * column(table.pixel_um) / SAMPLE_OPTICS.pixel_um), path
        )
    fields, zooms = torch.load(path, mmap=True)
    return Examples(VOLUME, fields, zooms, torch.tensor(targets), torch.arange(len(table)))


def column(values):
    return torch.tensor(np.asarray(values, np.float32))


class Tasks(nn.Module):
    """All that the network learns at once: TRC's classes, every finer kind, sizes and cells."""

    def __init__(self, network, table):
        super().__init__()
        kinds, names = pd.factorize(table.kind)
        self.network, self.kinds = network, torch.tensor(kinds)
        # A hidden layer keeps the features from fitting these kinds alone, so they transfer better.
        self.other_head = nn.Sequential(
            nn.Linear(network.feature_count, 512),
            nn.BatchNorm1d(512),
            nn.ReLU(),
            nn.Linear(512, len(names) + 1),
        )
        sizes_um = table[["radius_px", "diameter_px"]].mul(table.pixel_um, axis=0)
        self.sizes, self.cells = column(sizes_um / 10).clamp(min=0.05).log(), column(table.cells)
        is_other = table.source.isin(["alga", "organism"])
        self.weights = column(np.where(is_other, OTHER_ORGANISMS_WEIGHT, 1))

    def forward(self, batch):
        planes, rows = batch.planes(AUGMENTATION), batch.rows
        with torch.autocast("cpu", torch.bfloat16):
            features, sizes = self.network.features_and_sizes(planes)
        logits, others = self.network.head(features), self.other_head(features)
        classes = cross_entropy(logits, batch.targets, reduction="none", label_smoothing=0.01)
        cells = (others[:, 0] - self.cells[rows].clamp(min=1).log()).abs() * (self.cells[rows] > 0)
        return {
            "classes": (classes * self.weights[rows]).mean(),
            "kinds": cross_entropy(others[:, 1:], self.kinds[rows], label_smoothing=0.05),
            "sizes": smooth_l1_loss(sizes, self.sizes[rows], beta=0.05),
            "cells": cells.mean(),
        }


def pretrain(tasks, examples, steps, checkpoint):
    kernels = [each for each in tasks.parameters() if each.ndim == 4]
    others = [each for each in tasks.parameters() if each.ndim != 4]
    optimisers = {Muon(kernels): 0.02, torch.optim.AdamW(others, weight_decay=0.02): 0.003}
    parts, first = [tasks, *optimisers], 0
    if checkpoint.exists():
        first, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    torch.manual_seed(first)
    recent, start = [], time.monotonic()
    for step in range(first + 1, steps + 1):
        terms = tasks.train()(examples[torch.randint(len(examples), (BATCH,))])
        tasks.zero_grad()
        sum(terms.values()).backward()
        for optimiser, rate in optimisers.items():
            optimiser.param_groups[0]["lr"] = rate * min(step / 150, 1.005 - step / steps)
            optimiser.step()
        recent.append([each.item() for each in terms.values()])
        if step % 250 == 0 or step == steps:
            seconds = time.monotonic() - start
            print(step, f"{seconds:.0f} s", *terms, np.mean(recent, 0).round(3), flush=True)
            recent.clear()
            torch.save([step, *(part.state_dict() for part in parts)], checkpoint)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--out", type=Path, default=STARTER_PATH)
    args = parser.parse_args()
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    random.seed(0)
    shards, table = read_shards(args.work)
    sizer = trained_sizer(shards, table, args.work / "sizer.pt")
    examples = framed_examples(shards, table, sizer, args.work / "framed.pt")
    is_held = np.arange(len(table)) % HELD_OUT_EVERY == 0
    cells = {each.name: each.cells for each in DEFAULT_CLASSES}
    origin = f"trained on {(~is_held).sum()} simulated objects and no real hologram. {CREDIT}"
    card = ModelCard("fast3d", CLASS_NAMES, SAMPLE_OPTICS, VOLUME, origin, True, cells)
    tasks = Tasks(new_network(card), table)
    pretrain(tasks, examples[~is_held], args.steps, args.work / "checkpoint.pt")

    # Only a culture is familiar, since the classes are its own.
    is_own = table.kind.isin(CLASS_NAMES).to_numpy()
    plain, network = Recipe(0, 0, BATCH, 0, augmentation=None), tasks.network
    settle_batch_norms(network, examples[~is_held], plain, 3000)
    # The other organisms made debris far commoner than it is in a culture.
    shares = torch.bincount(examples.targets, tasks.weights) / tasks.weights.sum()
    network.outputs.bias.data += (column(CULTURE_SHARES) / shares).log()
    sides = examples[is_own & ~is_held], examples[is_own & is_held]
    uncertainty = fit_uncertainty(network.eval(), *sides, plain)
    uncertainty.temperature *= CAUTION
    Model(card, network, uncertainty, "starter", sizer=sizer).save(args.out, overwrite=True)


if __name__ == "__main__":
    main()
