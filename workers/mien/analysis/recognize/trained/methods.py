"""The methods: each is a feature set, a reduction of it, and a classifier."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from mien.analysis.recognize.trained import classifiers
from mien.analysis.recognize.trained.classifiers import Hints
from mien.analysis.recognize.trained.reductions import blockwise, principal, standardised
from mien.analysis.recognize.trained.steps import Step, beside, run, step
from mien.analysis.recognize.trained.subspaces import PROJECTIONS
from mien.protocol.recognizers import variants_of

Classifier = Callable[..., list[Step]]


class Method(NamedTuple):
    features: str
    reduce: Callable[[np.ndarray], Step]
    classifier: Classifier
    for_units: Classifier | None = None
    """Without it, each action unit gets a classifier of its own."""
    informed: bool = False
    """Whether the classifier also takes `Hints`."""


_BAYES: dict[str | None, Classifier] = {
    "tree": partial(classifiers.bayes, tree=True),
    "gaussian": partial(classifiers.bayes, tree=False),
    "cauchy": classifiers.cauchy_bayes,
}
METHODS: dict[tuple[str, str | None], Method] = {
    ("default", None): Method(
        "measurements", blockwise, classifiers.weighed_logistic, informed=True
    ),
    ("afa", None): Method(
        "afa", standardised, classifiers.face_networks, classifiers.face_networks_for_units
    ),
    ("gabor-svm", None): Method("gabor", partial(principal, 250), classifiers.svms_then_logistic),
    ("svm-hmm", None): Method("measurements", blockwise, classifiers.svms_then_logistic),
    ("ratio-gmm", None): Method(
        "ratio", partial(principal, 40, whitening=1), classifiers.gated_mixtures, informed=True
    ),
    **{("tan", variant): Method("motion", standardised, fit) for variant, fit in _BAYES.items()},
    **{
        (name, variant): Method(
            variant,
            partial(principal, 100, whitening=name != "pca"),
            partial(classifiers.nearest_in, project),
        )
        for name, project in PROJECTIONS.items()
        for variant in variants_of(name)
    },
}


def fit_classes(
    method: Method, points: np.ndarray, classes: np.ndarray, count: int, hints: Hints
) -> list[Step]:
    """Steps that give `count` probabilities, even if a fold lacks some of the classes."""
    present, dense = np.unique(classes, return_inverse=True)
    if len(present) == 1:
        return [
            step(
                "affine", weights=np.zeros((points.shape[1], count)), bias=np.eye(count)[present[0]]
            )
        ]
    neutral = present.tolist().index(hints.neutral) if hints.neutral in present else None
    steps = method.classifier(points, dense, *[hints._replace(neutral=neutral)] * method.informed)
    return steps + widening(present, count)


def widening(present: np.ndarray, count: int) -> list[Step]:
    return [step("affine", weights=np.eye(count)[present], bias=np.zeros(count))] * (
        len(present) < count
    )


def fit(
    method: Method,
    features: np.ndarray,
    targets: np.ndarray,
    labels: list[str],
    hints: Hints,
) -> list[Step]:
    """`targets` is (n,) classes, or (n, units) of whether each unit is present."""
    reduce = method.reduce(features)
    points = run([reduce], features)
    if targets.ndim == 1:
        return [reduce, *fit_classes(method, points, targets, len(labels), hints)]
    if method.for_units:
        return [reduce, *method.for_units(points, targets, list(map(int, labels)))]
    present = step("take", columns=[1])
    return [
        reduce,
        beside(*([*fit_classes(method, points, unit, 2, hints), present] for unit in targets.T)),
    ]
