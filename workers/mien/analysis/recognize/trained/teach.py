"""From a lesson to a recognizer's file."""

import time
import warnings
from collections.abc import Callable

import numpy as np

from mien.analysis.recognize.trained import sequences, steps
from mien.analysis.recognize.trained.assess import assess
from mien.analysis.recognize.trained.classifiers import Hints
from mien.analysis.recognize.trained.course import Course
from mien.analysis.recognize.trained.methods import METHODS, Method, fit, widening
from mien.analysis.recognize.trained.steps import Step
from mien.protocol import recognizers
from mien.protocol.errors import Code, MienError
from mien.protocol.lessons import VERSION, Lesson, RecognizerFile
from mien.protocol.recognizers import Report, variants_of

Fitted = tuple[list[Step], list[Step]]
"""The steps for a face, and those for a sequence."""


def teach(lesson: Lesson, examples: np.ndarray, report: Callable[[float], None]) -> RecognizerFile:
    with warnings.catch_warnings(action="ignore"):  # Solvers are stopped early on purpose.
        return _train(lesson, Course(lesson, examples), report)


def _train(lesson: Lesson, course: Course, report: Callable[[float], None]) -> RecognizerFile:
    began, names = time.monotonic(), [lesson.method]
    if lesson.method == "auto":
        names = [n for n in recognizers.METHODS if n != "auto" and (n == "svm-hmm") == lesson.clips]
    keys = [(name, lesson.variant or next(iter(variants_of(name)), None)) for name in names]
    figures, rounds = {}, len(keys) * len(course.folds) + 1
    for done, key in enumerate(keys):
        scores = np.zeros((len(course.targets), len(course.labels)))
        for fold, (train, test) in enumerate(course.folds, 1):
            scores[test] = _predict(
                course, METHODS[key], _fit(course, lesson, METHODS[key], train), test
            )
            report((done * len(course.folds) + fold) / rounds)
        figures[key] = assess(course, scores)
    # Kappa, since accuracy favours the commonest class. The first method wins a tie.
    best = max(figures, key=lambda key: figures[key]["kappa"])
    method = METHODS[best]
    for_face, for_sequence = _fit(course, lesson, method, np.arange(len(course.targets)))
    rest = course.population_rest(method.features)
    lengths = [times[-1] - times[0] for times in np.split(course.examples["time"], course.bounds)]
    found = Report(
        method=best[0],
        variant=best[1],
        examples=len(course.targets),
        subjects=course.subjects,
        folds=len(course.folds),
        **figures[best],
        compared={key[0]: each["kappa"] for key, each in figures.items()}
        if lesson.method == "auto"
        else None,
        warnings=course.warnings,
        seconds=round(time.monotonic() - began, 1),
    )
    return RecognizerFile(
        format="mien-recognizer",
        version=VERSION,
        name=lesson.name,
        method=best[0],
        labels=course.labels,
        features=method.features,
        steps=steps.pack(for_face),
        units=course.units,
        rest=None if rest is None else steps.pack_array(rest),
        window_s=float(np.median(lengths)),
        window_steps=steps.pack(for_sequence),
        report=found.model_dump(mode="json"),
    )


def _clips(course: Course, method: Method, rows: np.ndarray) -> list[sequences.Clip]:
    times = np.split(course.examples["time"], course.bounds)
    features = np.split(course.features(method.features), course.bounds)
    return [(times[row], features[row]) for row in rows]


def _fit(course: Course, lesson: Lesson, method: Method, rows: np.ndarray) -> Fitted:
    if not lesson.clips:
        views = [view[rows] for view in course.views(method.features)]
        targets = np.concatenate([course.targets[rows]] * len(views))
        hints = Hints(course.neutral, np.tile(course.groups[rows], len(views)))
        return fit(method, np.concatenate(views), targets, course.labels, hints), []
    clips = _clips(course, method, rows)
    reduce = method.reduce(np.concatenate([features - features[0] for _, features in clips]))
    present, classes = np.unique(course.targets[rows], return_inverse=True)
    if len(present) < 2:
        detail = "Each label needs clips of at least two subjects."
        raise MienError(Code.INVALID_EXAMPLES, detail)
    reduced = [(times, steps.run([reduce], features)) for times, features in clips]
    margins, for_sequence = sequences.fit_sequences(reduced, classes)
    return [reduce, margins], for_sequence + widening(present, len(course.labels))


def _predict(course: Course, method: Method, fitted: Fitted, rows: np.ndarray) -> np.ndarray:
    for_face, for_sequence = fitted
    if for_sequence:
        return steps.run(for_sequence, sequences.flatten(_clips(course, method, rows), for_face))
    return steps.run(for_face, course.views(method.features)[0][rows])
