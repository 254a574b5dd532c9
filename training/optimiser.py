"""The optimisers and their schedule, as one object."""

from typing import Any

import torch
from torch import Tensor, nn

LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.08
MIN_MATRIX_SIDE = 48
"""The stem and the output layers are narrower, and suit AdamW."""


def _matrix(weights: Tensor) -> Tensor:
    """A view of a layer's weights, which are channels-last, with a row for each output."""
    return weights.movedim(1, -1).flatten(1)


class Optimiser:
    """AdamW, and with `muon`, Muon for the hidden layers: from scratch, it learns much faster."""

    def __init__(self, network: nn.Module, steps: int, *, muon: bool) -> None:
        self._network = network
        everything = list(network.parameters())
        wide = [
            p
            for p in everything
            if muon and p.ndim > 1 and min(_matrix(p).shape) >= MIN_MATRIX_SIDE
        ]
        self._views = {p: _matrix(p.data) for p in wide}
        rest = [p for p in everything if p not in self._views]
        groups = [
            {"params": [p for p in rest if p.ndim > 1], "weight_decay": WEIGHT_DECAY},
            {"params": [p for p in rest if p.ndim <= 1], "weight_decay": 0},
        ]
        self._optimisers = [torch.optim.AdamW(groups, fused=True)]
        if muon:
            views = list(self._views.values())
            self._optimisers.append(
                torch.optim.Muon(views, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw")
            )
        self._schedules = [
            torch.optim.lr_scheduler.OneCycleLR(
                each, LEARNING_RATE, steps, pct_start=0.1, anneal_strategy="linear"
            )
            for each in self._optimisers
        ]

    @property
    def steps_done(self) -> int:
        return int(self._schedules[0].last_epoch)

    def step(self, loss: Tensor) -> None:
        self._network.zero_grad()
        loss.backward()
        for weights, view in self._views.items():
            view.grad = _matrix(weights.grad)
        for each in (*self._optimisers, *self._schedules):
            each.step()

    def state_dict(self) -> list[Any]:
        return [each.state_dict() for each in (*self._optimisers, *self._schedules)]

    def load_state_dict(self, states: list[Any]) -> None:
        for each, state in zip((*self._optimisers, *self._schedules), states, strict=True):
            each.load_state_dict(state)
