"""Resting faces, sides, mirrors, baselines, furrows and onsets, through the public interface.

python -m benchmarks.behaviour DATA [--faceless FOLDER]
"""

import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks import client, processes, scoring
from benchmarks.pose import angles
from benchmarks.processes import Service
from mien.analysis import landmarks as lm
from mien.analysis.recognize.action_units import KEYS
from mien.protocol.results import Face
from mien.scoring.table import readings
from training import sources, warps

SEAM_PX = 24
ONSET_FACES, ONSET_STEPS = 40, 11
FACELESS_VIEWS = 8


def _face(service: Service, picture: Image.Image, **options: object) -> Face:
    files = {"file": client.encode(picture), "options": json.dumps(options).encode()}
    face: Face = service.http.post("/v1/analyze", files=files).json()["faces"][0]
    return face


def _halves(service: Service, left: Image.Image, right: Image.Image) -> Image.Image:
    """`left` on the picture's left and `right` on its right, joined at the nose."""
    noses = [
        np.array(_face(service, picture, include="landmarks")["landmarks"])[lm.NOSE_BRIDGE]
        for picture in (left, right)
    ]
    moved = right.rotate(0, Image.Resampling.BICUBIC, translate=(noses[0] - noses[1])[:2].tolist())
    ramp = np.clip((np.arange(left.width) - noses[0][0]) / SEAM_PX + 0.5, 0, 1)
    return Image.composite(
        moved, left, Image.fromarray(np.uint8(np.tile(255 * ramp, (left.height, 1))))
    )


def london(service: Service, data: Path) -> None:
    pairs = [[sources.picture(data, name) for name in pair] for pair in sources.london_pairs(data)]
    neutral = [_face(service, pair[0]) for pair in pairs]
    print(
        "Neutral, measured and with no AU:",
        scoring.share([(f["facs"], f["quality"]["issues"]) == ("", []) for f in neutral]),
    )
    print("  The others:", *(face["facs"] for face in neutral if face["facs"] != ""))

    # The picture's right is the person's left.
    halves = [
        _face(service, _halves(service, *pair[::order])) for order in (1, -1) for pair in pairs
    ]
    lean = readings(halves, ["AU12"], "left") - readings(halves, ["AU12"], "right")
    print(
        "The smiling half is named:", scoring.share(lean[:, 0] * np.repeat([1, -1], len(pairs)) > 0)
    )

    pictures = [_halves(service, *pair) for pair in pairs]
    plain, twins = (
        [_face(service, flip(p)) for p in pictures] for flip in (Image.Image.copy, ImageOps.mirror)
    )
    swapped = np.abs(readings(plain, ["AU12"], "left") - readings(twins, ["AU12"], "right"))
    signs = np.abs(angles([*plain]) - angles([*twins]) * [-1, 1, -1]).mean(axis=0)
    print(
        f"Mirrored: AU12's sides swap to within {np.nanmean(swapped):.2f}; "
        f"yaw, pitch, roll {signs.round(1)}"
    )

    smiles, folds, feet = [], [], []
    for rest, smiling in pairs:
        baseline = service.http.post("/v1/baselines", content=client.encode(rest)).json()
        face = json.loads(
            json.dumps(_face(service, smiling, baseline=baseline, include="features"))
        )
        smiles.append(face["action_units"]["AU12"]["present"])
        for side in ("left", "right"):
            folds.append(face["features"]["lower"][side]["nasolabial"]["present"])
            feet.append(face["features"]["upper"][side]["crows_feet"]["present"])
    print("Smiling, against the person's baseline: AU12", scoring.share(smiles))
    print("  Nasolabial furrow", scoring.share(folds), "; crow's feet", scoring.share(feet))


def onsets(service: Service, data: Path) -> None:
    """Warp resting test faces into an action by even steps."""
    offsets, faces = warps.offsets(data), []
    for name in warps.resting_faces("test"):
        image = sources.framed(data, name)
        face = client.largest_face(service, image, include="landmarks")
        if face and face["landmarks"] and warps.is_frontal(points := np.array(face["landmarks"])):
            faces.append((image, points))
        if len(faces) == ONSET_FACES:
            break
    for shape, key, reach in (
        ("smile", "AU12", 1.4),
        ("brow raise", "AU02", 2),
        ("brow lower", "AU04", 1.4),
    ):
        curves = []
        for image, points in faces:
            steps = [
                warps.warp(image, points, offsets[shape] * t)
                for t in np.linspace(0, reach, ONSET_STEPS)
            ]
            frames = client.stream(service, map(client.encode, steps))[:-1]
            curves.append(
                readings([next(iter(f["faces"]), None) for f in frames], KEYS)[:, KEYS.index(key)]
            )
        change = np.diff(curves)
        print(f"{key} through a warp: median {np.nanmedian(curves, axis=0).round(1)}")
        print(
            f"  Steps that fall by over 0.1: {np.mean(change < -0.1):.1%}; "
            f"that rise by over 1: {np.mean(change > 1):.1%}"
        )


def faceless(service: Service, folder: Path) -> None:
    """Each picture whole, and in seeded random views."""
    random, found = np.random.default_rng(0), []
    for path in sorted(folder.iterdir()):
        picture = Image.open(path).convert("RGB")
        for share in [1, *random.uniform(0.3, 1, FACELESS_VIEWS - 1)]:
            corner = random.uniform(0, 1 - share, 2) * picture.size
            view = picture.crop((*corner, *(corner + share * np.array(picture.size))))
            view.thumbnail((1280, 1280))
            found.append(bool(client.faces(service, view)))
    print("Views without a face in which one is found:", scoring.share(found))


def main() -> None:
    parser = scoring.arguments(__doc__)
    parser.add_argument("--faceless", type=Path, help="a folder of pictures that show no face")
    args = parser.parse_args()
    with processes.gateway() as service:
        london(service, args.data)
        onsets(service, args.data)
        if args.faceless:
            faceless(service, args.faceless)


if __name__ == "__main__":
    main()
