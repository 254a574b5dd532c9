"""AU accuracy by age, gender, race, pose and face size, through POST /v1/analyze.

python -m benchmarks.slices DATA

It uses the model-labelled FairFace faces that training never sees: the test and calibration parts.
"""

import numpy as np
from PIL import Image

from benchmarks import client, processes, scoring
from benchmarks.action_units import labelled
from benchmarks.pose import angles
from mien.analysis.arrays import Floats
from mien.analysis.recognize.action_units import KEYS
from mien.scoring.agreement import f1
from mien.scoring.table import readings
from training import sources

AU12, AU25 = KEYS.index("AU12"), KEYS.index("AU25")
FACE_SIZES_PX = (96, 48, 32)
FACE_SHARE = 0.58
"""A framed FairFace face's typical share of its frame."""
AGES = {"0-9": ("0-2", "3-9"), "10-29": ("10-19", "20-29"), "30-49": ("30-39", "40-49")}


def pooled_f1(truth: Floats, present: Floats) -> float:
    return float(f1(truth.reshape(-1, 1), present.reshape(-1, 1))[0])


def row(name: str, truth: Floats, present: Floats) -> Floats:
    scores, (low, high) = f1(truth, present), scoring.interval(pooled_f1, truth, present)
    withheld = np.isnan(present[~np.isnan(truth)]).mean()
    print(
        f"| {name} | {len(truth):,} | {pooled_f1(truth, present):.2f} ({low:.2f}-{high:.2f}) "
        f"| {scores[AU12]:.2f} | {scores[AU25]:.2f} | {withheld:.1%} |"
    )
    return scores[[AU12, AU25]]


def main() -> None:
    data = scoring.arguments(__doc__).parse_args().data
    people = {each["face"]: each for each in sources.rows(data, "fairface")}
    items = [
        i for part in ("test", "calibration") for i in labelled(data, part) if i.face in people
    ]
    truth = np.array([item.truth() for item in items])
    pictures = [Image.fromarray(sources.framed(data, item.face)) for item in items]
    print(
        "| Slice | Faces | F1, all AUs pooled | AU12 | AU25 | Withheld or missed |\n"
        + "|---" * 6
        + "|"
    )
    with processes.gateway() as service:
        faces = [client.largest_face(service, picture) for picture in pictures]
        present = readings(faces, KEYS, "present")
        row("All", truth, present)
        for trait in ("age", "gender", "race"):
            values = [people[item.face][trait].replace("_", " or ") for item in items]
            if trait == "age":
                values = [next((band for band in AGES if v in AGES[band]), "50+") for v in values]
            groups = {value: np.equal(values, value) for value in sorted(set(values))}
            scores = [
                row(f"{trait.title()}: {v}", truth[rows], present[rows])
                for v, rows in groups.items()
            ]
        turn = np.abs(angles(faces)[:, 0])
        for low, high in ((0, 15), (15, 30), (30, 60), (60, 90)):
            rows = (low <= turn) & (turn < high)
            row(f"Yaw {low}-{high}", truth[rows], present[rows])
        for size in FACE_SIZES_PX:
            side = round(size / FACE_SHARE)
            small = [
                client.largest_face(service, p.resize((side, side), Image.Resampling.BOX))
                for p in pictures
            ]
            row(f"Face of about {size} px", truth, readings(small, KEYS, "present"))
    print("Spread of AU12's and AU25's F1 across race groups:", np.ptp(scores, axis=0).round(3))


if __name__ == "__main__":
    main()
