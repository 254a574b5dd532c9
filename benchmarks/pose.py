"""Head pose on GENKI, Pointing'04 and London, and the smile on GENKI, through POST /v1/analyze.

python -m benchmarks.pose DATA
"""

from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import client, processes, scoring
from mien.analysis.arrays import Floats
from mien.protocol.results import Face
from mien.scoring.table import readings
from training import sources
from training.pose import FITTED_PEOPLE

ANGLES = ("yaw", "pitch", "roll")


def angles(faces: list[Face | None]) -> Floats:
    """(N, 3), NaN without a pose."""
    poses = [face and face["pose"] for face in faces]
    return np.array([[pose.get(a) if pose else None for a in ANGLES] for pose in poses], float)


def _analysed(service: processes.Service, data: Path, names: list[str]) -> list[Face | None]:
    return [client.largest_face(service, sources.encoded(data, name)) for name in names]


def _report(title: str, errors: Floats) -> None:
    means = np.nanmean(np.abs(errors), axis=0)
    each = ", ".join(f"{name} {mean:.1f}" for name, mean in zip(ANGLES, means, strict=False))
    posed = np.sum(~np.isnan(errors[:, 0]))
    print(
        f"{title}: {each}; mean {means.mean():.2f} degrees ({posed} of {len(errors)} with a pose)"
    )


def main() -> None:
    data = scoring.arguments(__doc__).parse_args().data
    with processes.gateway() as service:
        rows = sources.rows(data, "genki")
        faces = _analysed(service, data, [row["face"] for row in rows])
        _report("GENKI error", angles(faces) - [[float(row[a]) for a in ANGLES] for row in rows])
        smile = np.nan_to_num(readings(faces, ["AU12"])[:, 0])
        print(f"GENKI smile AUC: {roc_auc_score([int(row['smile']) for row in rows], smile):.4f}")

        rows = sources.rows(data, "pointing04")
        unfitted = sorted({row["person"] for row in rows})[FITTED_PEOPLE:]
        rows = [
            row
            for row in rows
            if row["person"] in unfitted
            and abs(int(row["yaw"])) <= 75
            and abs(int(row["pitch"])) <= 30
        ]
        measured = angles(_analysed(service, data, [row["face"] for row in rows]))[:, :2]
        _report(
            "Pointing'04 error", measured - [[int(row["yaw"]), int(row["pitch"])] for row in rows]
        )

        neutral, smiling = (
            angles(_analysed(service, data, list(names)))
            for names in zip(*sources.london_pairs(data), strict=True)
        )
        _report("London, neutral to smiling", smiling - neutral)
        print("London, mean signed change:", np.mean(smiling - neutral, axis=0).round(1))


if __name__ == "__main__":
    main()
