"""Every method, trained and cross-validated through the API.

python -m benchmarks.recognizers DATA [emotion] [units] [london] [blinks] [map]

`emotion` and `units` use faces that Mien's network was not trained on, since `default` reads it.
"""

import csv
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks import client, processes, scoring, videos
from benchmarks.client import Message
from benchmarks.events import LABELS
from benchmarks.speed.bench import wall_s
from mien.protocol.facs import EMOTIONS
from mien.protocol.recognizers import METHODS
from training import sources, targets

FER_FACES, TIMED_FACES = 3000, 1000
STILL_METHODS = [method for method in METHODS if method not in ("svm-hmm", "auto")]
BLINK_CLIP_S = 0.6


def archive(rows: Iterable[tuple[bytes, str, str]], suffix: str = "jpg") -> bytes:
    """From each file's bytes, label and subject."""
    files, sheet = dict[str, bytes | str](), ["file,label,subject"]
    for at, (data, label, subject) in enumerate(rows):
        files[f"{at}.{suffix}"] = data
        sheet.append(f"{at}.{suffix},{label},{subject}")
    return client.zipped(files | {"labels.csv": "\n".join(sheet)})


def framed(data: Path, face: str) -> bytes:
    return client.encode(sources.framed(data, face), "JPEG", quality=95)


def train(service: processes.Service, zipped: bytes, method: str) -> Message:
    job = client.run_job(service, zipped, "recognizers", method=method)
    if not (report := job["report"]):
        raise SystemExit(job["error"])
    f1 = np.mean([each["f1"] for each in report["classes"].values()])
    print(
        f"{method:10} accuracy {report['accuracy']:.3f}, kappa {report['kappa']:.2f}, mean "
        f"F1 {f1:.2f}, "
        f"{report['seconds']} s; {report['examples']} of {job['frames']} files used",
        flush=True,
    )
    return job


def emotion(service: processes.Service, data: Path) -> None:
    rows = [row for row in sources.rows(data, "ferplus") if row["split"] == "train"]
    rows = [row for row in rows if targets.part(row["face"]) != "train"][:FER_FACES]
    faces = [
        (framed(data, r["face"]), max(EMOTIONS, key=lambda name: int(r[name])), "") for r in rows
    ]
    common = [face for face in faces if face[1] not in ("disgust", "contempt")]
    took_s = wall_s(lambda: train(service, archive(common[:TIMED_FACES]), "default"))
    print(f"{TIMED_FACES} pictures, from upload to recognizer: {took_s:.0f} s")
    print("Commonest class:", Counter(label for _, label, _ in faces).most_common(1))
    for method in STILL_METHODS:
        train(service, archive(faces), method)


def units(service: processes.Service, data: Path) -> None:
    labels = [
        (face, targets.present_units(codes))
        for face, codes in targets.read_labels().items()
        if targets.part(face) == "test"
    ]
    named = [
        (
            face,
            "+".join(str(n) for n, on in zip(targets.NUMBERS, row, strict=True) if on == 1) or "0",
        )
        for face, row in labels
        if not np.isnan(row).any()
    ]
    zipped = archive((framed(data, face), label, "") for face, label in named)
    for method in STILL_METHODS:
        train(service, zipped, method)


def london(service: processes.Service, data: Path) -> None:
    pairs = enumerate(sources.london_pairs(data))
    rows = [
        (sources.encoded(data, face), label, str(n))
        for n, pair in pairs
        for face, label in zip(pair, ("neutral", "smiling"), strict=True)
    ]
    train(service, archive(rows), "default")


def blinks(service: processes.Service, data: Path) -> None:
    """Three clips around each model-labelled blink, and as many without one, by source."""
    labels = [
        row
        for row in csv.DictReader(LABELS.read_text().splitlines())
        if row["kind"] in ("blink", "eyes_closed")
    ]
    rows, chance = [], np.random.default_rng(0)
    for name in sorted({row["clip"] for row in labels if row["sure"] == "1"}):
        frames, fps = client.video_frames(data / "clips" / name)
        length, own = round(BLINK_CLIP_S * fps), [row for row in labels if row["clip"] == name]
        spans = [
            (int(r["first"]), int(r["last"]), (r["kind"], r["sure"]) == ("blink", "1")) for r in own
        ]
        starts = range(len(frames) - length)
        blinking = [
            at
            for a, b, sure in spans
            if sure
            for at in ((a + b - length) // 2 + n for n in (-2, 0, 2))
            if at in starts
        ]
        quiet = [at for at in starts if all(b + 3 < at or at + length < a - 3 for a, b, _ in spans)]
        for label, chosen in (
            ("blink", blinking),
            ("none", chance.choice(quiet, len(blinking), replace=False)),
        ):
            rows += [
                (videos.video(frames[at : at + length], fps=fps), label, name) for at in chosen
            ]
    print(train(service, archive(rows, "mp4"), "svm-hmm")["report"]["confusion"])


def expression_map(service: processes.Service, data: Path) -> None:
    clip = (data / "clips" / "acting.mp4").read_bytes()
    name = client.run_job(service, clip, "maps")["recognizer"]
    frames = client.job_results(service, client.run_job(service, clip, recognizers=name))
    for title, span in (("Crying", slice(16, 140)), ("Laughing", slice(247, None))):
        found = (frame["faces"][0]["recognized"][name] for frame in frames[span])
        print(title, Counter(each and each["label"] for each in found).most_common())


def main() -> None:
    parts = {
        "emotion": emotion,
        "units": units,
        "london": london,
        "blinks": blinks,
        "map": expression_map,
    }
    parser = scoring.arguments(__doc__)
    parser.add_argument("parts", nargs="*")
    args = parser.parse_args()
    with processes.gateway() as service:
        for name in args.parts or parts:
            print(f"\n## {name}", flush=True)
            parts[name](service, args.data)


if __name__ == "__main__":
    main()
