"""Emotion accuracy on the FER+ dev faces, through POST /v1/analyze.

python -m benchmarks.emotion DATA
"""

import numpy as np

from benchmarks import client, processes, scoring
from mien.protocol.facs import EMOTIONS
from training import sources

CLEAR_VOTES = 6


def main() -> None:
    data = scoring.arguments(__doc__).parse_args().data
    truths, labels, found = [], [], []
    with processes.gateway() as service:
        for row in sources.rows(data, "ferplus"):
            truth = max(EMOTIONS, key=lambda emotion: int(row[emotion]))
            if row["split"] == "dev" and int(row[truth]) >= CLEAR_VOTES:
                face = client.largest_face(service, sources.framed(data, row["face"]))
                truths.append(truth)
                labels.append(face["emotion"]["label"] if face and face["emotion"] else "withheld")
                found.append(face is not None)
    right = np.array(truths) == np.array(labels)
    print("Accuracy:", scoring.share(right))
    print("Faces found:", scoring.share(found))
    print("Missed or withheld:", scoring.share(np.array(labels) == "withheld"))
    for emotion in EMOTIONS:
        print(f"Recall of {emotion}:", scoring.share(right[np.array(truths) == emotion]))


if __name__ == "__main__":
    main()
