"""The action units and emotions that Mien reports. All else follows these tables."""

from typing import Literal, NamedTuple, get_args

Emotion = Literal[
    "neutral", "happiness", "surprise", "sadness", "anger", "disgust", "fear", "contempt"
]
EMOTIONS: tuple[Emotion, ...] = get_args(Emotion)

FaceRegion = Literal["upper", "lower"]


class ActionUnit(NamedTuple):
    number: int
    name: str
    region: FaceRegion
    sided: bool
    """Whether it can act on one side alone."""

    @property
    def key(self) -> str:
        return f"AU{self.number:02}"


ACTION_UNITS = (
    ActionUnit(1, "Inner brow raiser", "upper", True),
    ActionUnit(2, "Outer brow raiser", "upper", True),
    ActionUnit(4, "Brow lowerer", "upper", True),
    ActionUnit(5, "Upper lid raiser", "upper", True),
    ActionUnit(6, "Cheek raiser", "upper", True),
    ActionUnit(7, "Lid tightener", "upper", True),
    ActionUnit(9, "Nose wrinkler", "lower", True),
    ActionUnit(10, "Upper lip raiser", "lower", True),
    ActionUnit(12, "Lip corner puller", "lower", True),
    ActionUnit(14, "Dimpler", "lower", True),
    ActionUnit(15, "Lip corner depressor", "lower", True),
    ActionUnit(16, "Lower lip depressor", "lower", False),
    ActionUnit(17, "Chin raiser", "lower", False),
    ActionUnit(18, "Lip pucker", "lower", False),
    ActionUnit(20, "Lip stretcher", "lower", True),
    ActionUnit(22, "Lip funneler", "lower", False),
    ActionUnit(23, "Lip tightener", "lower", False),
    ActionUnit(24, "Lip pressor", "lower", False),
    ActionUnit(25, "Lips part", "lower", False),
    ActionUnit(26, "Jaw drop", "lower", False),
    ActionUnit(27, "Mouth stretch", "lower", False),
    ActionUnit(28, "Lip suck", "lower", False),
    ActionUnit(43, "Eyes closed", "upper", True),
)

PRESENT_INTENSITY = 1.0
MAX_INTENSITY = 5.0


def facs_code(number: int, intensity: float) -> str:
    """An action in FACS notation, such as `12C`: intensities 1 to 5 round to A to E."""
    return f"{number}{'ABCDE'[int(min(intensity, MAX_INTENSITY) + 0.5) - 1]}"
