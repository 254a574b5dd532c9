"""List the faces most worth labelling next: likely rare units, then uncertain faces.

python -m training.choose DATA WORK NAME COUNT > faces.txt
"""

import numpy as np
import torch

from mien.analysis.arrays import Floats
from training import sources, targets
from training.train import Corpus, load_network

RARE_SHARE = 0.7
FER_DISCOUNT = 0.6
"""A 48 px face shows less, to the labeller and to the network."""


def choose(scores: Floats, positives: Floats, count: int) -> list[int]:
    """Rows of `scores` (faces, labels). The fewer `positives` a label has, the more it gets."""
    quotas = 1 / (positives + 150)
    quotas *= RARE_SHARE * count / quotas.sum()
    chosen: dict[int, None] = {}
    for column, quota in zip(scores.T, quotas, strict=True):
        fresh = [row for row in np.argsort(-column).tolist() if row not in chosen]
        chosen.update(dict.fromkeys(fresh[: int(quota)]))
    doubt = (scores * (1 - scores) / np.sqrt(positives + 150)).sum(axis=1)
    chosen.update(dict.fromkeys(np.argsort(-doubt).tolist()))
    return list(chosen)[:count]


def main() -> None:
    parser = sources.arguments(__doc__)
    parser.add_argument("name")
    parser.add_argument("count", type=int)
    args = parser.parse_args()
    corpus = Corpus(args.data, args.work)
    taken = {targets.original(face) for face in targets.read_labels()}
    fresh = [face == targets.original(face) and face not in taken for face in corpus.faces]
    rows = np.flatnonzero((corpus.kinds == "photo") & fresh)
    logits = corpus.predict(load_network(args.work, args.name), torch.tensor(rows))
    scores = torch.cat([logits.present, logits.flags[:, 1:]], 1).sigmoid().double().numpy()
    scores[np.char.startswith(corpus.faces[rows], "ferplus/")] *= FER_DISCOUNT
    known = np.hstack([corpus.targets.present, corpus.targets.flags[:, 1:]])[corpus.labelled]
    chosen = corpus.faces[rows[choose(scores, np.nansum(known, axis=0), args.count)]]
    print(*np.random.default_rng(0).permutation(chosen), sep="\n")


if __name__ == "__main__":
    main()
