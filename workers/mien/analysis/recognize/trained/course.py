"""A training set, made ready: its targets, its folds, and its features."""

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from mien.analysis.features import population
from mien.analysis.recognize.trained.features import FEATURES
from mien.analysis.recognize.trained.model import NO_UNITS
from mien.protocol.errors import Code, MienError
from mien.protocol.lessons import Lesson
from mien.protocol.recognizers import LEAST_EXAMPLES, check_classes

FOLDS = 5
NEUTRAL = "neutral"


class Course:
    def __init__(self, lesson: Lesson, examples: np.ndarray) -> None:
        self.examples, self.warnings = examples, list[str]()
        self.bounds = np.cumsum([item.examples for item in lesson.items])[:-1]
        """Where each file's examples end."""
        named = [item.label for item in lesson.items]
        self.units = lesson.units and not lesson.clips
        self.neutral: int | None = None
        if self.units:
            self.labels, self.targets = self._units(named)
        else:
            check_classes(named, "in which a face was found")
            self.labels = sorted(set(named))
            self.targets = np.searchsorted(self.labels, named)
            folded = [label.casefold() for label in self.labels]
            self.neutral = folded.index(NEUTRAL) if NEUTRAL in folded else None
        self.at_rest = np.array(
            [n.casefold() == (NO_UNITS if self.units else NEUTRAL) for n in named]
        )
        subjects, self.groups = np.unique(
            [item.subject for item in lesson.items], return_inverse=True
        )
        self.subjects = len(subjects) if lesson.named_subjects else None
        self.folds = self._folds(len(subjects))
        self._features: dict[str, np.ndarray] = {}

    def features(self, name: str) -> np.ndarray:
        """(examples, features), before any resting face is taken off."""
        if name not in self._features:
            self._features[name] = np.array(list(map(FEATURES[name].extract, self.examples)))
        return self._features[name]

    def population_rest(self, name: str) -> np.ndarray | None:
        """Mien's own where it has one, and else the mean of this set."""
        if (resting := FEATURES[name].resting) is None:
            return None
        rest = resting(population())
        among = self.features(name)[
            self.at_rest if self.at_rest.any() else slice(None), : len(rest)
        ]
        return np.where(np.isnan(rest), among.mean(axis=0), rest)

    def views(self, name: str) -> list[np.ndarray]:
        """The features against each subject's own resting face, and against the population's.

        Training on both lets the recognizer work with a baseline and without one.
        """
        features, common = self.features(name), self.population_rest(name)
        if common is None:
            return [features]
        general = FEATURES[name].relative(features, common)
        if self.subjects is None or not self.at_rest.any():
            return [general]
        rests, alone = np.tile(common, (len(features), 1)), 0
        for group in np.unique(self.groups[self.at_rest]):
            resting = np.flatnonzero(self.at_rest & (self.groups == group))
            own = features[resting, : len(common)]
            rests[self.groups == group] = own.mean(axis=0)
            if len(resting) > 1:  # A neutral picture is compared with the subject's others.
                rests[resting] = (own.sum(axis=0) - own) / (len(own) - 1)
            alone += len(resting) == 1
        warning = (
            f"{alone} subjects have only one neutral picture. A method that needs a resting face "
            "compares it with itself, which flatters that method's figures."
        )
        self.warnings += [warning] * (alone > 0 and warning not in self.warnings)
        return [
            FEATURES[name].relative(features, np.where(np.isnan(rests), common, rests)),
            general,
        ]

    def _units(self, named: list[str]) -> tuple[list[str], np.ndarray]:
        sets = [set(label.split("+")) - {NO_UNITS} for label in named]
        units = sorted(set[str]().union(*sets), key=int)
        present = np.array([[unit in each for unit in units] for each in sets], int)
        enough = np.minimum(present.sum(axis=0), len(named) - present.sum(axis=0)) >= LEAST_EXAMPLES
        need = f"{LEAST_EXAMPLES} faces with it and {LEAST_EXAMPLES} without"
        if not enough.any():
            raise MienError(Code.INVALID_EXAMPLES, f"Too few examples: a unit needs {need}.")
        if rare := [unit for unit, kept in zip(units, enough, strict=True) if not kept]:
            self.warnings.append(f"Left out, since a unit needs {need}: {', '.join(rare)}.")
        return [unit for unit in units if unit not in rare], present[:, enough]

    def _folds(self, groups: int) -> list[tuple[np.ndarray, np.ndarray]]:
        if groups < 2:
            raise MienError(
                Code.INVALID_EXAMPLES,
                "All the files have one subject, so none can be held out. Add people or, for a "
                "recognizer of this one person, remove the column `subject`.",
            )
        if self.units:
            splitter = GroupKFold(min(FOLDS, groups), shuffle=True, random_state=0)
        else:
            count = min(FOLDS, groups, int(np.bincount(self.targets).max()))
            splitter = StratifiedGroupKFold(count, shuffle=True, random_state=0)
        folds = splitter.split(self.targets, self.targets, self.groups)
        return [(train, test) for train, test in folds if len(train) and len(test)]
