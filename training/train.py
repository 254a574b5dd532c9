"""Step 4: train the expression network. An interrupted run carries on from its last checkpoint.

python -m training.train DATA WORK NAME --steps 8000 [--large] [--teachers NAME...]
"""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import average_precision_score
from torch import Tensor
from torch.nn import functional

from training import examples, sources, targets
from training.augment import at_resolution, augment
from training.network import UNITS, ExpressionNetwork, Logits
from training.optimiser import Optimiser

BATCH = 128
CHECKPOINT_STEPS = 500
UNIT_LOSS_WEIGHT = 6.0
SHAPE_NOISE, SHAPE_DROPOUT = 0.5, 0.25
FER_SIDE_PX = 44
"""About how many of a FER+ picture's pixels span a crop."""


class Corpus:
    """All examples with their targets, as tensors."""

    def __init__(self, data: Path, work: Path) -> None:
        arrays = examples.load(work)
        self.faces, self.kinds = arrays["face"], arrays["kind"]
        self.crops, self.shapes, self.views = (
            torch.from_numpy(arrays[name]) for name in ("crop", "shape", "view")
        )
        self.targets = targets.build(data, self.faces, self.kinds)
        self.parts = np.array([targets.part(face) for face in self.faces])
        self.labelled = ~np.isnan(self.targets.present).all(axis=1) & (self.kinds == "photo")

    @torch.no_grad()
    def predict(
        self, network: ExpressionNetwork, rows: Tensor, side_px: int | None = None
    ) -> Logits:
        network.eval()
        batches = []
        for batch in rows.split(256):
            crops = self.crops[batch].float()
            if side_px:
                crops = at_resolution(crops[:, None], side_px)[:, 0]
            components = network.shapes(self.shapes[batch], self.views[batch])
            with torch.autocast("cpu"):
                batches.append(network(crops, components))
        *whole, sides = zip(*batches, strict=True)
        present, strong, emotion, flags = map(torch.cat, whole)
        return Logits(present, strong, emotion, flags, torch.cat(sides, 1))


def load_network(work: Path, name: str) -> ExpressionNetwork:
    saved = torch.load(work / f"{name}.pt")
    network = ExpressionNetwork(large=saved["large"])
    network.load_state_dict(saved["states"]["network"])
    network.eval()
    return network


def _sampling_weights(corpus: Corpus, *, taught: bool) -> Tensor:
    """Labelled faces, and among them those with rare units, come up most often."""
    present = np.nan_to_num(corpus.targets.present)
    rarity = (present / np.sqrt(present[corpus.labelled].mean(axis=0) + 0.01)).max(axis=1)
    emotion = np.nan_to_num(corpus.targets.emotion)
    groups = [
        (0.36, corpus.labelled * (2 + rarity)),
        (0.46, emotion @ emotion.sum(axis=0) ** -0.25),
        (0.10 * taught, np.char.startswith(corpus.faces, "fairface/") & (corpus.kinds == "photo")),
        (0.04, np.isin(corpus.kinds, ["upper", "lower"])),
        (0.05, corpus.kinds == "faceless"),
    ]
    training = corpus.parts == "train"
    return torch.tensor(sum(share * w * training / w[training].sum() for share, w in groups))


def _taught(corpus: Corpus, teachers: list[ExpressionNetwork]) -> list[Tensor]:
    """The targets, with the teachers' mean reading of each photo where it has no label."""
    wanted = [torch.tensor(target, dtype=torch.float32) for target in corpus.targets]
    rows = torch.tensor(np.flatnonzero(corpus.kinds == "photo"))
    readings = []
    for teacher in teachers:
        sharp = corpus.predict(teacher, rows)
        # Emotion was learnt from small pictures, so that is how a teacher is asked.
        emotion = corpus.predict(teacher, rows, FER_SIDE_PX).emotion.softmax(1)
        present = sharp.present.sigmoid()
        strong = sharp.strong.sigmoid().where(present > 0.5, torch.nan)
        readings.append((present, strong, emotion, sharp.flags.sigmoid()))
    for target, opinions in zip(wanted, zip(*readings, strict=True), strict=True):
        target[rows] = target[rows].where(~target[rows].isnan(), torch.stack(opinions).mean(0))
    return wanted


def _binary(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy over the known targets."""
    known = ~target.isnan()
    return functional.binary_cross_entropy_with_logits(logits, target.nan_to_num(), known.float())


def _loss(
    logits: Logits, present: Tensor, strong: Tensor, emotion: Tensor, flags: Tensor
) -> Tensor:
    # Labels name no side. Most actions are on both, so each half learns the face's label.
    sides = torch.cat([present, strong], 1).expand(2, -1, -1)
    units = _binary(logits.present, present) + _binary(logits.strong, strong)
    return (
        UNIT_LOSS_WEIGHT * (units + _binary(logits.sides, sides))
        + functional.cross_entropy(logits.emotion, emotion.nan_to_num())
        + 3 * _binary(logits.flags, flags)
    )


def _report(corpus: Corpus, network: ExpressionNetwork) -> str:
    rows = np.flatnonzero((corpus.parts == "calibration") & (corpus.kinds == "photo"))
    logits = corpus.predict(network, torch.tensor(rows))
    votes, present = corpus.targets.emotion[rows], corpus.targets.present[rows]
    clear = np.nan_to_num(votes).max(axis=1) >= 0.6
    accuracy = np.mean((logits.emotion.numpy().argmax(1) == votes.argmax(1))[clear])
    known = ~np.isnan(present)
    precisions = [
        average_precision_score(present[known[:, u], u], logits.present.numpy()[known[:, u], u])
        for u in range(UNITS)
        if np.nansum(present[:, u])
    ]
    return f"emotion accuracy {accuracy:.3f}, mean AU average precision {np.mean(precisions):.3f}"


def train(
    corpus: Corpus, checkpoint: Path, steps: int, teachers: list[ExpressionNetwork], *, large: bool
) -> None:
    torch.manual_seed(0)
    network = ExpressionNetwork(large=large)
    photos = torch.tensor((corpus.kinds == "photo") & (corpus.parts == "train"))
    network.shapes.fit(corpus.shapes[photos], corpus.views[photos])
    network.to(memory_format=torch.channels_last)
    optimiser = Optimiser(network, steps, muon=not large)
    parts: dict[str, Any] = {"network": network, "optimiser": optimiser}
    if checkpoint.exists():
        for name, state in torch.load(checkpoint)["states"].items():
            parts[name].load_state_dict(state)
    wanted = [torch.tensor(target, dtype=torch.float32) for target in corpus.targets]
    if teachers:
        wanted = _taught(corpus, teachers)
    weights = _sampling_weights(corpus, taught=bool(teachers))
    forward, started = torch.compile(network), time.monotonic()
    while (step := optimiser.steps_done) < steps:
        torch.manual_seed(step)
        network.train()
        count = min(CHECKPOINT_STEPS, steps - step)
        for rows in torch.multinomial(weights, count * BATCH, replacement=True).split(BATCH):
            components = network.shapes(corpus.shapes[rows], corpus.views[rows])
            components += SHAPE_NOISE * torch.randn_like(components)
            components *= (torch.rand(BATCH, 1) > SHAPE_DROPOUT).repeat(2, 1)
            crops = augment(corpus.crops[rows])
            with torch.autocast("cpu"):
                logits = forward(crops, components)
            optimiser.step(_loss(logits, *(target[rows] for target in wanted)))
        states = {name: part.state_dict() for name, part in parts.items()}
        torch.save({"large": large, "states": states}, checkpoint.with_suffix(".part"))
        checkpoint.with_suffix(".part").replace(checkpoint)
        elapsed = time.monotonic() - started
        print(
            f"step {optimiser.steps_done}, {elapsed:.0f} s: {_report(corpus, network)}", flush=True
        )


def main() -> None:
    parser = sources.arguments(__doc__)
    parser.add_argument("name")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--teachers", nargs="+", default=[], help="earlier runs, to learn from")
    parser.add_argument("--large", action="store_true", help="a teacher, too slow to serve")
    args = parser.parse_args()
    teachers = [load_network(args.work, name) for name in args.teachers]
    train(
        Corpus(args.data, args.work),
        args.work / f"{args.name}.pt",
        args.steps,
        teachers,
        large=args.large,
    )


if __name__ == "__main__":
    main()
