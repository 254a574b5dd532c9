"""The expression network.

One trunk reads each half of the face, the right one mirrored, from its pixels and its landmarks. So
each side has a reading of its own, and a mirrored face gives the same result, sides swapped.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mien.analysis.measure.appearance import CROP_PX
from mien.analysis.measure.mean_face import MEAN_FACE, TWINS
from mien.protocol.facs import ACTION_UNITS, EMOTIONS
from training import trunks

UNITS = len(ACTION_UNITS)
HALF_START_PX, HALF_WIDTH_PX = CROP_PX // 2 - 8, 48
HALF_POINTS = np.flatnonzero(MEAN_FACE.points[:, 0] > -8)
SHAPE_COMPONENTS = 128
FEATURES = 256


class Logits(NamedTuple):
    present: Tensor
    """(N, AUs)"""
    strong: Tensor
    """(N, AUs): level D or E, given that the unit is present."""
    emotion: Tensor
    """(N, 8)"""
    flags: Tensor
    """(N, 3): is a face; upper face hidden; lower face hidden."""
    sides: Tensor
    """(2, N, 2 * AUs): `present` and `strong` as read from the left half, and from the right."""


class HalfShapes(nn.Module):
    """Whitened principal components of each half's landmarks and of the view: (2N, components)."""

    mean: Tensor
    basis: Tensor
    flip: Tensor
    own: Tensor
    twins: Tensor

    def __init__(self) -> None:
        super().__init__()
        size = 3 * (len(HALF_POINTS) + 1)
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("basis", torch.zeros(size, SHAPE_COMPONENTS))
        self.register_buffer("flip", torch.tensor([-1.0, 1, 1]))
        self.register_buffer("own", torch.tensor(HALF_POINTS))
        self.register_buffer("twins", torch.tensor(TWINS[HALF_POINTS]))

    def _halves(self, shapes: Tensor, views: Tensor) -> Tensor:
        views = views[:, None] * 50  # About as much spread as the landmarks have, in millimetres.
        left = torch.cat([shapes.index_select(1, self.own), views], 1)
        right = torch.cat([shapes.index_select(1, self.twins), views], 1) * self.flip
        return torch.cat([left, right]).flatten(1)

    def fit(self, shapes: Tensor, views: Tensor) -> None:
        halves = self._halves(shapes, views).double()
        variances, axes = torch.linalg.eigh(halves.T.cov())
        self.mean.copy_(halves.mean(0))
        self.basis.copy_((axes / variances.abs().sqrt())[:, -SHAPE_COMPONENTS:])

    def forward(self, shapes: Tensor, views: Tensor) -> Tensor:
        return ((self._halves(shapes, views) - self.mean) @ self.basis).clamp(-6, 6)


class ExpressionNetwork(nn.Module):
    def __init__(self, *, large: bool = False) -> None:
        super().__init__()
        trunk, channels = trunks.pretrained() if large else trunks.compact()
        self.shapes = HalfShapes()
        self.trunk = nn.Sequential(
            trunk,
            trunks.convolution(channels, 48, kernel=1),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Dropout(0.15),
            nn.Linear(48 * (CROP_PX // 16) * (HALF_WIDTH_PX // 16), FEATURES),
            nn.BatchNorm1d(FEATURES),
        )
        self.geometry = nn.Sequential(
            nn.Linear(SHAPE_COMPONENTS, FEATURES),
            nn.ReLU(),
            nn.Dropout(0.2),
            nn.Linear(FEATURES, FEATURES),
        )
        self.side = nn.Linear(FEATURES, 2 * UNITS)
        self.whole = nn.Sequential(
            nn.Dropout(0.15),
            nn.Linear(2 * FEATURES, FEATURES),
            nn.ReLU(),
            nn.Linear(FEATURES, 2 * UNITS + len(EMOTIONS) + 3),
        )

    def forward(self, crops: Tensor, components: Tensor) -> Logits:
        """`crops` is (N, 96, 96), from 0 to 255; `components` comes from `self.shapes`."""
        start, stop = HALF_START_PX, HALF_START_PX + HALF_WIDTH_PX
        halves = torch.cat([crops[:, :, start:stop], crops[:, :, -stop:-start].flip(2)])[:, None]
        halves = halves - halves.mean((2, 3), keepdim=True)
        halves = halves / ((halves * halves).mean((2, 3), keepdim=True) + 16).sqrt()
        features = torch.relu(self.trunk(halves) + self.geometry(components))
        features = features.reshape(2, -1, FEATURES)
        left, right = features[0], features[1]
        whole = self.whole(torch.cat([left + right, (left - right).abs()], 1)).float()
        sides = self.side(features).float()
        units = whole[:, : 2 * UNITS] + sides.mean(0)
        return Logits(
            units[:, :UNITS], units[:, UNITS:], whole[:, 2 * UNITS : -3], whole[:, -3:], sides
        )
