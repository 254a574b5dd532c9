"""Step 5: calibrate a trained network on faces that it has not seen, and write expression.onnx.

python -m training.export DATA WORK NAME
"""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_static
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax
from torch import Tensor, nn

from mien.analysis.arrays import Floats, sigmoid
from mien.analysis.networks import PACKAGED
from mien.analysis.recognize.expression import Expression
from training import sources
from training.network import UNITS, ExpressionNetwork
from training.train import Corpus, load_network

QUANTISING_FACES = 1024
OFFSET_PRIOR = 2.0
"""Holds a rare unit's own offset near zero: the precision of a Gaussian prior, in logits."""


class Served(nn.Module):
    """The network with its calibration. Its outputs are the fields of `Expression`."""

    def __init__(self, network: ExpressionNetwork, corpus: Corpus) -> None:
        super().__init__()
        self.network = network
        rows = np.flatnonzero((corpus.parts == "calibration") & (corpus.kinds == "photo"))
        logits = corpus.predict(network, torch.tensor(rows))
        present = logits.present.double().numpy()
        self.slope, offsets = _platt(present, corpus.targets.present[rows])
        self.offsets = torch.tensor(offsets, dtype=torch.float32)
        thresholds = [_best_threshold(p) for p in sigmoid(present * self.slope + offsets).T]
        self.limits = torch.tensor(thresholds)
        self.temperature = _temperature(
            logits.emotion.double().numpy(), corpus.targets.emotion[rows]
        )
        print(
            f"slope {self.slope:.2f}, temperature {self.temperature:.2f}, thresholds",
            np.round(thresholds, 2),
        )

    def forward(self, crops: Tensor, shapes: Tensor, views: Tensor) -> tuple[Tensor, ...]:
        logits = self.network(crops.float(), self.network.shapes(shapes, views))
        lean = (logits.sides[0] - logits.sides[1])[..., None] * torch.tensor([0, 0.5, -0.5])
        present = (logits.present[..., None] + lean[:, :UNITS]) * self.slope + self.offsets[:, None]
        strong = (logits.strong[..., None] + lean[:, UNITS:]).sigmoid()
        thresholds = self.limits.expand_as(logits.present)
        emotion = (logits.emotion - logits.emotion[:, :1]) / self.temperature
        flags = logits.flags.sigmoid()
        return present, strong, thresholds, emotion, flags[:, 0], flags[:, 1:]


def _cross_entropy(logits: Floats, labels: Floats) -> float:
    return float(np.nansum(np.logaddexp(0, logits) - labels * logits))


def _platt(logits: Floats, labels: Floats) -> tuple[float, Floats]:
    """One slope for all units, and an offset for each."""

    def cost(values: Floats) -> float:
        offsets = values[2:]
        fit = _cross_entropy(logits * values[0] + values[1] + offsets, labels)
        return fit + OFFSET_PRIOR * float(offsets @ offsets) / 2

    best = minimize(cost, np.r_[1.0, np.zeros(UNITS + 1)]).x
    return float(best[0]), best[1] + best[2:]


def _best_threshold(chances: Floats) -> float:
    """Where F1 should peak. Counting expected, not labelled, positives steadies rare units."""
    ranked = np.sort(chances)[::-1]
    expected_f1 = 2 * ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum())
    return float(expected_f1.max() / 2)


def _temperature(logits: Floats, votes: Floats) -> float:
    """Makes each score the chance that its emotion gets the most votes."""
    voted = ~np.isnan(votes[:, 0])
    winners = np.eye(votes.shape[1])[votes[voted].argmax(axis=1)]
    fit = minimize_scalar(
        lambda t: -(log_softmax(logits[voted] / t, axis=1) * winners).sum(), bounds=(0.2, 3)
    )
    return float(fit.x)


def quantise(source: Path, corpus: Corpus, target: Path) -> None:
    """Store the trunk in int8, for a third of its time. The stem and the heads stay in float."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(corpus.parts == "train"))
    arrays = {"crops": corpus.crops, "shapes": corpus.shapes, "views": corpus.views}
    feeds = (
        {name: array[batch].numpy() for name, array in arrays.items()}
        for batch in rows[:QUANTISING_FACES].reshape(-1, 8)
    )
    graph = onnx.load(source).graph
    convolutions = [at for at, node in enumerate(graph.node) if node.op_type == "Conv"]
    flattening = next(n for n in graph.node[convolutions[-1] :] if n.op_type == "Gemm")
    trunk = [
        node.name for node in (*graph.node[convolutions[1] : convolutions[-1] + 2], flattening)
    ]
    quantize_static(
        source,
        target,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        op_types_to_quantize=["Conv", "Add", "Relu", "Gemm"],
        nodes_to_quantize=trunk,
        per_channel=True,
        reduce_range=True,  # Full-range weights overflow on x86 processors without VNNI.
        activation_type=QuantType.QUInt8,
        extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.05},
    )


def main() -> None:
    parser = sources.arguments(__doc__)
    parser.add_argument("name")
    args = parser.parse_args()
    corpus = Corpus(args.data, args.work)
    served = Served(load_network(args.work, args.name), corpus).eval()
    batch = {0: torch.export.Dim("batch")}
    program = torch.onnx.export(
        served,
        (corpus.crops[:3], corpus.shapes[:3], corpus.views[:3]),
        input_names=["crops", "shapes", "views"],
        output_names=Expression._fields,
        dynamic_shapes=(batch, batch, batch),
        opset_version=18,
        verbose=False,
    )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter records stack traces, with this machine's paths.
    for item in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        item.ClearField("metadata_props")
    onnx.checker.check_model(model)
    onnx.save(model, args.work / f"{args.name}.onnx")
    quantise(args.work / f"{args.name}.onnx", corpus, PACKAGED / "expression.onnx")


if __name__ == "__main__":
    main()
