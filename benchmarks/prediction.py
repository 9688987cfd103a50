"""Time prediction, volume included, beside the paper's 3D network in plain float32 torch."""

from itertools import pairwise

import numpy as np
import torch
from timing import median_ms
from torch import nn

from napari_holo3d import load_model
from napari_holo3d.learn.architectures import architecture_named
from napari_holo3d.learn.inputs.volumes import Volume
from napari_holo3d.learn.networks.residual import WIDTHS
from napari_holo3d.optics.arrays.device import default_device
from napari_holo3d.simulation.crops import simulate_crops
from napari_holo3d.simulation.sample import SAMPLE_OPTICS as OPTICS


class PlainBlock(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.main, self.skip = nn.Sequential(), nn.Conv3d(inputs, outputs, 1)
        for channels in (inputs, outputs):
            convolution = nn.Conv3d(channels, outputs, 3, padding=1)
            self.main.extend([convolution, nn.BatchNorm3d(outputs), nn.LeakyReLU()])

    def forward(self, volumes):
        return nn.functional.max_pool3d(self.main(volumes) + self.skip(volumes), (1, 2, 2))


def plain_paper_network():
    """As written from the paper, with this project's widths and none of its tuning."""
    volume = architecture_named("cnn3d").volume(Volume.across(64, 128, OPTICS))
    blocks = nn.Sequential(*(PlainBlock(*widths) for widths in pairwise((2, *WIDTHS))))
    dense = nn.Linear(4 * WIDTHS[-1], 64), nn.LeakyReLU(), nn.Linear(64, 7), nn.LogSoftmax(1)
    head = nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten(), *dense)
    nn.ModuleList([blocks, head]).to(default_device()).eval()

    @torch.inference_mode()
    def predict(crops):
        planes = 1 + volume.planes(*volume.framed(crops, OPTICS)).fields
        return head(blocks(torch.stack([planes.abs(), planes.angle()], 1)).amax(2)).cpu()

    return predict


def main():
    crops = np.stack([crop for crop, _ in simulate_crops(OPTICS, 240, seed=0)])
    model, paper = load_model("starter"), plain_paper_network()
    ours = median_ms(lambda batch: model.predict(batch, OPTICS), [crops] * 9) / len(crops)
    theirs = {batch: median_ms(paper, [crops[:batch]] * 3) / batch for batch in (1, 4, 16)}
    batch = min(theirs, key=theirs.get)
    print(f"{'fast3d':52}{ours:8.2f} ms an object")
    print(
        f"{f'paper, widths 8 to 64, at its best batch size ({batch})':52}{theirs[batch]:8.2f} ms  "
        f"{theirs[batch] / ours:5.0f} times ours"
    )


if __name__ == "__main__":
    main()
