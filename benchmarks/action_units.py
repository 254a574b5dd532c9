"""F1 of each action unit, through POST /v1/analyze.

python -m benchmarks.action_units DATA [--part dev|test] [--record]

`dev` is the twice-labelled dev set. `test` is the part of training/labels that training never sees.
All of these labels are model-labelled, not the work of certified FACS coders.
"""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import client, processes, scoring
from mien.analysis.arrays import Floats
from mien.analysis.recognize.action_units import KEYS
from mien.gateway.info import MEASURED_FILE, Measured
from mien.protocol.facs import ACTION_UNITS
from mien.protocol.info import Accuracy
from mien.scoring.agreement import f1
from mien.scoring.table import readings
from training import sources, targets

NOT_IN_DEV = np.isin(targets.NUMBERS, ["16", "22", "28"])
IN_MEAN = ~NOT_IN_DEV & ~np.isin(targets.NUMBERS, ["14", "23"])
MIN_STRONG = 5


class Labelled(NamedTuple):
    face: str
    passes: list[list[str]]
    """The codes of each pass of labelling."""

    def truth(self) -> Floats:
        """(AUs,), NaN unless all passes saw the region and agree."""
        first, *others = map(targets.present_units, self.passes)
        return np.where(np.all([first == other for other in others], axis=0), first, np.nan)


def labelled(data: Path, part: str) -> list[Labelled]:
    if part == "dev":
        rows = sources.rows(data, "action_units_dev")
        return [Labelled(r["face"], [r["first"].split(), r["second"].split()]) for r in rows]
    labels = targets.read_labels().items()
    return [Labelled(face, [codes]) for face, codes in labels if targets.part(face) == part]


def mean_f1(truth: Floats, present: Floats) -> float:
    return float(np.nanmean(f1(truth, present)[IN_MEAN]))


def report_strength(items: list[Labelled], truth: Floats, intensity: Floats) -> None:
    """How well intensity tells strong units from ordinary ones, where all passes agree."""
    marks = [f"{number}+" for number in targets.NUMBERS]
    strong = np.array([np.mean([np.isin(marks, c) for c in item.passes], axis=0) for item in items])
    known = (truth == 1) & np.isin(strong, (0, 1))
    intensity = np.nan_to_num(intensity)
    each = [
        roc_auc_score(strong[rows, u], intensity[rows, u])
        for u, rows in enumerate(known.T)
        if min(strong[rows, u].sum(), (1 - strong[rows, u]).sum()) >= MIN_STRONG
    ]
    pooled = roc_auc_score(strong[known], intensity[known])
    print(
        f"Strong against ordinary, AUC: {pooled:.3f} pooled; "
        f"{np.mean(each):.3f}, the mean of {len(each)} AUs"
    )


def report_hidden(items: list[Labelled], present: Floats) -> None:
    """A region counts as withheld for any reason, a missed face included."""
    marked = np.array([[[m in codes for m in "ULX"] for codes in item.passes] for item in items])
    withheld = np.isnan(present[:, [KEYS.index("AU04"), KEYS.index("AU12")]])
    hidden, visible = marked[..., :2].all(axis=1), ~(marked[..., :2] | marked[..., 2:]).any(axis=1)
    print("Hidden regions withheld:", scoring.share(withheld[hidden]))
    print("Visible regions withheld:", scoring.share(withheld[visible]))


def report_calibration(truth: Floats, probability: Floats) -> None:
    for low, high in pairwise((0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.001)):
        cells = ~np.isnan(truth) & (low <= probability) & (probability < high)
        print(
            f"At a mean probability of {probability[cells].mean():.2f}, "
            f"{truth[cells].mean():.2f} are labelled"
        )


def main() -> None:
    parser = scoring.arguments(__doc__)
    parser.add_argument("--part", choices=["dev", "test"], default="dev")
    parser.add_argument("--record", action="store_true", help="save the figures for /v1/info")
    args = parser.parse_args()
    items = labelled(args.data, args.part)
    with processes.gateway() as service:
        faces = [
            client.largest_face(service, sources.framed(args.data, item.face)) for item in items
        ]
        digest = service.http.get("/v1/info").json()["models"]["expression"]
    truth, present = np.array([item.truth() for item in items]), readings(faces, KEYS, "present")
    if args.part == "dev":
        truth[:, NOT_IN_DEV] = np.nan
    scores, (lows, highs) = (
        f1(truth, present).round(2),
        scoring.interval(f1, truth, present).round(2),
    )
    accuracy = {
        unit.key: Accuracy(f1=scores[u], f1_interval=(lows[u], highs[u]), positives=positives)
        for u, unit in enumerate(ACTION_UNITS)
        if (positives := int(np.nansum(truth[:, u])))
    }
    for key, each in accuracy.items():
        low, high = each.f1_interval
        print(f"{key}  {each.f1:.2f} ({low:.2f}-{high:.2f})  {each.positives} positives")
    low, high = scoring.interval(mean_f1, truth, present)
    print(f"Mean F1 of {IN_MEAN.sum()} AUs: {mean_f1(truth, present):.3f} ({low:.3f}-{high:.3f})")
    print("Faces found:", scoring.share([face is not None for face in faces]))
    report_strength(items, truth, readings(faces, KEYS))
    report_hidden(items, present)
    report_calibration(truth, readings(faces, KEYS, "probability"))
    if args.record:
        measured = Measured(expression_sha256=digest, action_units=accuracy)
        MEASURED_FILE.write_text(measured.model_dump_json(indent=1) + "\n")


if __name__ == "__main__":
    main()
