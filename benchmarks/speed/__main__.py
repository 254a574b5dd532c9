"""Time every feature through every interface, on a quiet Linux machine.

python -m benchmarks.speed DATA [PART ...] --python MEDIAPIPE_PYTHON --task face_landmarker.task
"""

import os

import cv2

from benchmarks import scoring
from benchmarks.speed import interfaces, peer, scale, sizes
from benchmarks.speed.bench import Bench

PARTS = {
    "peer": peer.against_peer,
    "sizes": sizes.by_size,
    "interfaces": interfaces.by_interface,
    "lengths": interfaces.by_length,
    "sessions": scale.by_sessions,
    "live": scale.live,
    "jobs": scale.two_jobs,
    "failover": scale.failover,
    "footprint": scale.footprint,
}
ON_ALL_CORES = ("live", "jobs", "failover", "footprint")


def main() -> None:
    parser = scoring.arguments(__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--python", help="for the part `peer`")
    parser.add_argument("--task", help="for the part `peer`")
    parser.add_argument("--rounds", type=int, default=5)
    args, cores = parser.parse_intermixed_args(), os.sched_getaffinity(0)
    cv2.setNumThreads(1)
    for name in args.parts or PARTS:
        print(f"\n## {name}", flush=True)
        os.sched_setaffinity(
            0, cores if name in ON_ALL_CORES else {max(cores)}
        )  # Children inherit it.
        PARTS[name](Bench(args.data, args.python, args.task, args.rounds))


if __name__ == "__main__":
    main()
