"""Convolutions that treat an object alike in each quarter turn."""

import torch
from torch import nn
from torch.nn.functional import conv2d

TURNS = 4


class TurnedConv(nn.Module):
    """A convolution that uses each of its filters in all four quarter turns.

    An object has no up or down, so this learns from a quarter of the weights, and needs fewer
    labels (Cohen and Welling, ICML 2016). Channels are ordered by turn, then by filter.
    An even kernel halves its maps. The `first` takes channels that have no turns.
    """

    copies: torch.Tensor

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, first: bool = False) -> None:
        super().__init__()
        self.weight = nn.Conv2d(inputs, outputs // TURNS, kernel, bias=False).weight
        self.stride, self.padding = 2 - kernel % 2, (kernel - 1) // 2
        places = torch.arange(self.weight.numel()).view_as(self.weight)
        roll = 0 if first else inputs // TURNS
        turned = [places.roll(turn * roll, 1).rot90(turn, (2, 3)) for turn in range(TURNS)]
        self.register_buffer("copies", torch.cat(turned).movedim(1, -1).contiguous(), False)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        weight = self.weight.flatten().index_select(0, self.copies.flatten()).view_as(self.copies)
        return conv2d(maps, weight.movedim(-1, 1), None, self.stride, self.padding)
