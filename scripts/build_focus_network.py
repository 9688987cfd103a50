"""Rebuild the shipped focus network, on the package's own simulator.

    python scripts/build_focus_network.py --photographs FILE.npz --work DIR

The photographs give it real shapes: see `photographs.py`. With the same `--work`, it resumes.
"""

import argparse
import copy
import time
from itertools import islice
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from muon import Muon
from photographs import CREDIT, read_photographs
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from napari_holo3d.objects.network import (
    WEIGHTS_PATH,
    WIDE_WINDOW_PX,
    WINDOW_PX,
    FocusNetwork,
    network_input,
)
from napari_holo3d.simulation.gallery import Specimen, random_specimen
from napari_holo3d.simulation.windows import WindowSimulator

SPECIMENS, BATCH, WIDE_EVERY = 16_000, 64, 5
# Simulating costs as much as learning, so each window is learned from in several orientations.
REUSES, POOL_BATCHES = 3, 48


def specimens(photographs, path):
    if not path.exists():
        rng, (images, _) = np.random.default_rng(0), read_photographs(photographs)
        made = (random_specimen(rng, images) for _ in range(SPECIMENS))
        torch.save([tuple(map(torch.clone, each)) for each in made if each.cover.any()], path)
    return [Specimen(*each) for each in torch.load(path)]


def examples(simulator, count, window):
    pool = []
    for turn in range(10**9):
        if turn % REUSES == 0 or len(pool) < 8:
            windows = simulator.batch(count, window)
            pool = [(network_input(*windows[:2]), *windows[2:]), *pool[:POOL_BATCHES]]
        channels, steps, masks, present = pool[(turn % REUSES * 17) % len(pool)]
        axes = [axis for axis in (-1, -2) if torch.rand(()) < 0.5]
        channels, masks = channels.flip(axes), masks.flip(axes)
        if torch.rand(()) < 0.5:
            channels, masks = channels.mT, masks.mT
        yield channels.contiguous(memory_format=torch.channels_last), steps, masks, present


def losses(estimate, steps, masks, present):
    likelihood = (estimate.step - steps).abs() / estimate.spread + estimate.spread.log()
    # Weighting by the spread keeps the hard cases from being given up on.
    depth = likelihood * estimate.spread.detach() ** 0.3
    area, guessed = masks.sum((1, 2)), estimate.mask.sigmoid()
    cells = cross_entropy(estimate.mask, masks, reduction="none").sum((1, 2)) / (area + 60)
    overlap = 1 - (2 * (guessed * masks).sum((1, 2)) + 1) / (guessed.sum((1, 2)) + area + 1)
    return {
        "depth": 0.8 * depth[present].mean(),
        "mask": (cells.clamp(max=3) + overlap)[present].mean()
        + 0.05 * cells[~present].sum() / BATCH,
        "presence": 1.5 * cross_entropy(estimate.presence, present.float()),
    }


def save(network, batches, path):
    """With each batch norm measured again for these weights, and folded into its convolution."""
    network = copy.deepcopy(network)
    torch.optim.swa_utils.update_bn(islice(batches, 12), network)
    network.eval()
    for stage in filter(lambda each: isinstance(each, nn.Sequential), network.modules()):
        for place, layer in enumerate(list(stage)):
            if isinstance(layer, nn.BatchNorm2d):
                stage[place - 1] = nn.utils.fuse_conv_bn_eval(stage[place - 1], layer)
                stage[place] = nn.Identity()
    weights = {name: each.half().contiguous() for name, each in network.state_dict().items()}
    safetensors.torch.save_file(
        weights, path, {"origin": f"Trained on simulated holograms only. {CREDIT}"}
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photographs", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True, help="for specimens and checkpoints")
    parser.add_argument("--steps", type=int, default=28_000)
    parser.add_argument("--out", type=Path, default=WEIGHTS_PATH)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    torch.set_flush_denormal(True)
    simulator = WindowSimulator(specimens(args.photographs, args.work / "specimens.pt"))

    network, first = FocusNetwork(normalised=True).to(memory_format=torch.channels_last), 0
    kernels = [each for each in network.parameters() if each.ndim == 4 and each.shape[-1] > 1]
    others = [each for each in network.parameters() if not any(each is k for k in kernels)]
    optimisers = {Muon(kernels): 0.014, torch.optim.AdamW(others, weight_decay=0.01): 0.003}
    parts, checkpoint = [network, *optimisers], args.work / "checkpoint.pt"
    if checkpoint.exists():
        first, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    torch.manual_seed(first)
    usual, wide = (
        examples(simulator, BATCH, WINDOW_PX),
        examples(simulator, BATCH // 3, WIDE_WINDOW_PX),
    )
    average, recent, start = copy.deepcopy(network), [], time.monotonic()
    for step in range(first + 1, args.steps + 1):
        channels, *truth = next(usual if step % WIDE_EVERY else wide)
        with torch.autocast("cpu", torch.bfloat16):
            estimate = network(channels)
        terms = losses(estimate, *truth)
        network.zero_grad()
        sum(terms.values()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 3)
        for optimiser, rate in optimisers.items():
            optimiser.param_groups[0]["lr"] = rate * min(step / 200, 1.01 - step / args.steps)
            optimiser.step()
        with torch.no_grad():
            for mean, now in zip(average.parameters(), network.parameters(), strict=True):
                mean.lerp_(now, 0.01)
        recent.append([each.item() for each in terms.values()])
        if step % 500 == 0 or step == args.steps:
            print(
                step,
                f"{time.monotonic() - start:.0f} s",
                *terms,
                np.mean(recent, 0).round(4),
                flush=True,
            )
            recent.clear()
            torch.save([step, *(part.state_dict() for part in parts)], checkpoint)
            save(average, usual, args.out)


if __name__ == "__main__":
    main()
