"""Mien's OpenFace export of frown.mp4 against OpenFace 2's own.

python -m benchmarks.openface DATA
"""

import io

import numpy as np
import pandas as pd

from benchmarks import client, processes, scoring

OPENFACE_FOV = 68.2
"""What OpenFace assumes of a 1080 x 720 camera: a focal length of 797 px."""
COMPARED = (
    "pose_Tx",
    "pose_Ty",
    "pose_Tz",
    "pose_Rx",
    "pose_Ry",
    "pose_Rz",
    "gaze_angle_x",
    "gaze_angle_y",
)


def main() -> None:
    clips = scoring.arguments(__doc__).parse_args().data / "clips"
    theirs = pd.read_csv(clips / "frown.openface.csv")
    with processes.gateway() as service:
        job = client.run_job(service, (clips / "frown.mp4").read_bytes(), fov=OPENFACE_FOV)
        ours = pd.read_csv(io.StringIO(client.exported(service, job, "openface")))
    print("The same columns and rows:", list(ours) == list(theirs), len(ours) == len(theirs))
    ours, theirs = (table.rename(columns=str.strip) for table in (ours, theirs))
    for name in COMPARED:
        print(
            f"{name}: mean {ours[name].mean():.3f} against {theirs[name].mean():.3f}, r "
            f"{ours[name].corr(theirs[name]):.2f}"
        )
    for title, pattern in (("face", r"^{}_\d"), ("eye", "^eye_lmk_{}_")):
        for axes, unit in (("xy", "px"), ("XYZ", "mm")):
            a, b = (
                np.stack([t.filter(regex=pattern.format(axis)) for axis in axes], 2)
                for t in (ours, theirs)
            )
            apart = np.linalg.norm(a - b, axis=2)
            ratios = [
                np.nanstd(a[..., n]) / b[..., n][a[..., n] == a[..., n]].std()
                for n in range(len(axes))
            ]
            print(
                f"{title} points in {unit}: {np.nanmean(apart):.1f} apart; spreads "
                f"{np.round(ratios, 2)} times theirs"
            )
            if unit == "px":
                print("  by point:", np.round(apart.mean(axis=0)))


if __name__ == "__main__":
    main()
