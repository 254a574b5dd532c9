"""A report's figures, from what cross-validation predicted."""

from collections import Counter
from typing import Any

import numpy as np
from sklearn import metrics

from mien.analysis.recognize.trained.course import Course
from mien.analysis.recognize.trained.model import name_units
from mien.protocol.recognizers import ClassFigures, Confusion

COMBINATIONS_SHOWN = 20
OTHER = "other"


def assess(course: Course, scores: np.ndarray) -> dict[str, Any]:
    labels, truth = course.labels, course.targets
    if course.units:
        found = (scores >= 0.5).astype(int)
        kappa = np.mean(
            [metrics.cohen_kappa_score(a, b) for a, b in zip(truth.T, found.T, strict=True)]
        )
        meant, said = ([name_units(labels, row) for row in rows] for rows in (truth, found))
        shown = [name for name, _ in Counter(meant).most_common(COMBINATIONS_SHOWN)]
        shown += [OTHER] * (not set(meant + said) <= set(shown))
    else:
        kappa, shown = metrics.cohen_kappa_score(truth, scores.argmax(axis=1)), labels
        meant, said = ([labels[at] for at in each] for each in (truth, scores.argmax(axis=1)))
        truth, found = np.eye(len(labels))[truth], np.eye(len(labels))[scores.argmax(axis=1)]
    accuracy = metrics.accuracy_score(meant, said)
    meant, said = ([name if name in shown else OTHER for name in names] for names in (meant, said))
    return {
        "accuracy": round(float(accuracy), 4),
        "kappa": round(float(np.nan_to_num(kappa)), 4),
        "classes": dict(zip(labels, map(_figures, truth.T, found.T), strict=True)),
        "confusion": Confusion(
            labels=shown, counts=metrics.confusion_matrix(meant, said, labels=shown).tolist()
        ),
    }


def _figures(truth: np.ndarray, found: np.ndarray) -> ClassFigures:
    hits, meant, said = float(truth @ found), int(truth.sum()), int(found.sum())
    return ClassFigures(
        examples=meant,
        precision=round(hits / said, 4) if said else None,
        recall=round(hits / meant, 4),
        f1=round(2 * hits / (meant + said), 4),
    )
