"""Emotion: the network's scores, what follows from them, and the rule-based reading beside them."""

from functools import lru_cache

import numpy as np

from mien.analysis.arrays import Floats
from mien.analysis.recognize.action_units import Readings, present_units
from mien.protocol.facs import EMOTIONS, Emotion
from mien.protocol.results import EmotionReading, Prototype

CIRCUMPLEX: dict[Emotion, tuple[float, float]] = {
    "neutral": (0, 0),
    "happiness": (0.9, 0.3),
    "surprise": (0.2, 0.9),
    "sadness": (-0.8, -0.4),
    "anger": (-0.6, 0.7),
    "disgust": (-0.8, 0.3),
    "fear": (-0.5, 0.85),
    "contempt": (-0.5, 0.1),
}
"""Valence and arousal: each emotion's usual place on the circumplex, by convention, not by fit."""
_PLACES = np.array([CIRCUMPLEX[name] for name in EMOTIONS])

PATTERNS: dict[Emotion, str] = {
    "happiness": "6+12 12",
    "surprise": "1+2+5+26 1+2+5 1+2+26 5+26",
    "sadness": "1+4+15+17 1+4+15 1+4 1+15 4+15 6+15 15+17",
    "anger": "4+5+7+10+25 4+5+7 4+7+17+24 4+7+23 4+7+24 4+5 4+23 4+24",
    "disgust": "9+10+16+25 9+10+17 9+10 9+17 10+17 9",
    "fear": "1+2+4+5+20+25 1+2+4+5+25 1+2+4+5 1+2+5+20 1+4+5+20 1+2+4 5+20",
}
"""Prototypes and their main variants, after Ekman and Friesen. The longest match wins."""
_PATTERNS = sorted(
    (
        (name, [f"AU{int(number):02}" for number in pattern.split("+")])
        for name, patterns in PATTERNS.items()
        for pattern in patterns.split()
    ),
    key=lambda entry: -len(entry[1]),
)
UPPER_FACE_EMOTIONS = ("surprise", "sadness", "anger", "fear")
UPPER_FACE_SCORE = 0.8
CONTEMPT_UNITS = ("AU12", "AU14")
ONE_SIDED_INTENSITY = 1.5
"""Contempt is one of its units this much stronger on one side, and absent on the other."""


def read_emotion(log_odds: Floats, units: Readings) -> EmotionReading:
    scores = np.exp(log_odds - log_odds.max())
    scores /= scores.sum()
    valence, arousal = ((scores @ _PLACES).round(3) + 0.0).tolist()
    return {
        "label": EMOTIONS[scores.argmax()],
        "scores": dict(zip(EMOTIONS, scores.round(4).tolist(), strict=True)),
        "valence": valence,
        "arousal": arousal,
        "prototype": prototype(units),
    }


def shows_without_mouth(reading: EmotionReading) -> bool:
    """A face with no sign around the eyes may be smiling, or anything else, behind its mask."""
    label = reading["label"]
    return label in UPPER_FACE_EMOTIONS and reading["scores"][label] >= UPPER_FACE_SCORE


@lru_cache(maxsize=1024)
def _matches(present: tuple[str, ...]) -> list[tuple[Emotion, list[str]]]:
    return [(name, keys) for name, keys in _PATTERNS if set(present) >= set(keys)]


def prototype(units: Readings) -> Prototype | None:
    present = present_units(units)
    matches = _matches(tuple(present)).copy()
    for key in sorted(present.keys() & CONTEMPT_UNITS):
        left, right = present[key]["left"], present[key]["right"]
        if left is not None and right is not None:
            weaker, stronger = sorted((left, right))
            if weaker < 1 and stronger - weaker >= ONE_SIDED_INTENSITY:
                matches.insert(0, ("contempt", [key]))
    if not matches:
        return None
    name, keys = max(matches, key=lambda match: len(match[1]))
    return {"label": name, "action_units": list(keys)}
