"""Random changes to a batch of aligned crops that leave its labels true."""

import torch
from torch import Tensor
from torch.nn import functional


def _uniform(count: int, low: float, high: float) -> Tensor:
    return torch.empty(count, 1, 1, 1).uniform_(low, high)


def at_resolution(crops: Tensor, side_px: int) -> Tensor:
    """(N, 1, H, W) crops as they would be had the face been `side_px` across."""
    small = functional.interpolate(crops, side_px, mode="bilinear", antialias=True)
    return functional.interpolate(small, crops.shape[-1], mode="bicubic")


def _misalign(crops: Tensor) -> Tensor:
    count = len(crops)
    zoom, turn = torch.randn(2, count, 1, 1)
    matrix = (
        torch.eye(2, 3) * (1 + 0.04 * zoom) + torch.tensor([[0, -1, 0], [1, 0, 0]]) * 0.04 * turn
    )
    matrix += 0.025 * torch.randn(count, 2, 3)
    grid = functional.affine_grid(matrix, list(crops.shape), align_corners=False)
    return functional.grid_sample(crops, grid, padding_mode="border", align_corners=False)


def _relight(crops: Tensor) -> Tensor:
    count, _, side, _ = crops.shape
    shade = functional.interpolate(torch.randn(count, 1, 3, 3), side, mode="bilinear")
    curved = (crops / 255).clamp(1e-3, 1) ** _uniform(count, -0.5, 0.5).exp()
    gain = (shade * _uniform(count, 0, 0.35) + _uniform(count, -0.6, 0.2)).exp()
    return (255 * curved * gain).clamp(max=255)


def _erase(crops: Tensor) -> Tensor:
    """Hide a patch too small to hide a region, in half of the crops."""
    count, _, side, _ = crops.shape
    steps = torch.linspace(0, 1, side)
    rows = (steps[:, None] - _uniform(count, 0, 1)).abs() < _uniform(count, 0.04, 0.14)
    columns = (steps - _uniform(count, 0, 1)).abs() < _uniform(count, 0.04, 0.14)
    chosen = _uniform(count, 0, 1) < 0.5
    return torch.where(rows & columns & chosen, _uniform(count, 0, 255), crops)


def augment(crops: Tensor) -> Tensor:
    """(N, 96, 96) bytes, in random order, to floats from 0 to 255."""
    crops = _misalign(crops[:, None].float())
    count = len(crops)
    for share in crops[: count // 3].chunk(3):
        share.copy_(at_resolution(share, int(torch.randint(26, 64, ()))))
    crops = _erase(_relight(crops))
    grain = torch.randn(crops.shape[1:]) * _uniform(count, 0, 1) ** 3 * 10
    return (crops + grain)[:, 0]
