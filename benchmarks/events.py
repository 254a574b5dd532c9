"""Events in the sample clips: against model-labelled ones, across frame rates, and across roads.

python -m benchmarks.events DATA

The labels are of each clip's longest-seen face. A row with sure=0 marks a stretch in which that
kind of event could not be judged.
"""

import csv
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks import client, processes, scoring, videos
from benchmarks.client import Message

LABELS = Path(__file__).with_name("labels") / "events.csv"
KINDS = (
    "blink",
    "wink",
    "eyes_closed",
    "smile",
    "speaking",
    "brow_raise",
    "brow_lower",
    "nod",
    "shake",
)

Span = tuple[float, float]


def overlap(span: Span, others: list[Span]) -> bool:
    return any(span[0] <= end and start <= span[1] for start, end in others)


def of_main_face(answers: list[Message], tracks: list[Message]) -> list[Message]:
    main = max(tracks, key=lambda track: track["frames"])["id"]
    return [event for event in client.events_of(answers) if event["face"] == main]


def score(
    events: list[Message], rows: list[dict[str, str]], fps: float, totals: dict[str, Counter[str]]
) -> None:
    """An event is right if it overlaps a label of its kind."""
    for kind in KINDS:
        found = [(e["start"] * fps, e["end"] * fps) for e in events if e["kind"] == kind]
        sure, unsure = (
            [
                (float(r["first"]), float(r["last"]))
                for r in rows
                if (r["kind"], r["sure"]) == (kind, s)
            ]
            for s in "10"
        )
        judged = [span for span in found if overlap(span, sure) or not overlap(span, unsure)]
        totals[kind].update(
            reported=len(judged),
            right=sum(overlap(span, sure) for span in judged),
            labelled=len(sure),
            found=sum(overlap(span, found) for span in sure),
        )


def agreement(full: list[Message], half: list[Message], frame_s: float) -> Counter[str]:
    def alike(event: Message, other: Message) -> bool:
        same = all(event.get(name) == other.get(name) for name in ("kind", "unit", "label"))
        return same and all(
            abs(event[name] - other[name]) <= frame_s + 1e-3 for name in ("start", "end")
        )

    pairs = [(event, half) for event in full] + [(event, full) for event in half]
    return Counter(
        events=len(pairs), alike=sum(any(alike(e, o) for o in others) for e, others in pairs)
    )


def main() -> None:
    clips = scoring.arguments(__doc__).parse_args().data / "clips"
    rows = list(csv.DictReader(LABELS.read_text().splitlines()))
    totals, rates = defaultdict[str, Counter[str]](Counter), Counter[str]()
    with processes.gateway() as service:
        for name in sorted({row["clip"] for row in rows}):
            data, (frames, fps) = (clips / name).read_bytes(), client.video_frames(clips / name)
            job, pictures = client.run_job(service, data), list(map(client.encode, frames))
            results = client.job_results(service, job)
            events = of_main_face(results, job["summary"]["tracks"])
            score(events, [row for row in rows if row["clip"] == name], fps, totals)
            timed = [
                item
                for r, p in zip(results, pictures, strict=True)
                for item in ({"type": "time", "time": r["time"]}, p)
            ]
            wrapped = videos.rewrapped(data, "mp4", layout=videos.FRAGMENTED)
            roads = (
                client.stream(service, timed),
                client.stream(service, client.chunked(wrapped, 5000), input="video"),
            )
            same = [client.events_of(road) == client.events_of(results) for road in roads]
            slow = client.stream(service, pictures[::2], fps=fps / 2)
            halved = of_main_face(slow, slow[-1]["tracks"])
            rates += agreement(events, halved, 2 / fps)
            print(f"{name}: the job's events as PNG frames and as chunks: {same}")
            for rate, each in ((fps, events), (fps / 2, halved)):
                for kind in ("blink", "smile") * (name == "talking.mp4"):
                    spans = [
                        f"{e['start'] * fps:.0f}-{e['end'] * fps:.0f}"
                        for e in each
                        if e["kind"] == kind
                    ]
                    print(f"  {kind} at {rate:.0f} fps, in frames:", *spans)
    for kind, total in totals.items():
        print(
            f"{kind}: precision {total['right']} of {total['reported']}, recall "
            f"{total['found']} of {total['labelled']}"
        )
    print(
        f"At half the frame rate, {rates['alike']} of {rates['events']} events have a twin "
        "within a frame"
    )


if __name__ == "__main__":
    main()
