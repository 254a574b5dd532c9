"""Recognizers that users train, and maps, as the API shows them."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from mien.protocol.errors import Code, MienError
from mien.protocol.limits import MAX_CLASSES

Method = Literal[
    "default",
    "afa",
    "gabor-svm",
    "svm-hmm",
    "tan",
    "ratio-gmm",
    "pca",
    "lda",
    "lpp",
    "slpp",
    "olpp",
    "onpp",
    "lsda",
    "auto",
]
METHODS: tuple[Method, ...] = get_args(Method)
Variant = Literal["pixels", "lbp", "gabor", "tree", "gaussian", "cauchy"]
MAX_LABEL_CHARACTERS = 200
LEAST_EXAMPLES = 3
Label = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_LABEL_CHARACTERS)
]
SUBSPACES = ("pca", "lda", "lpp", "slpp", "olpp", "onpp", "lsda")


def variants_of(method: str) -> tuple[Variant, ...]:
    """The default comes first."""
    if method in SUBSPACES:
        return "lbp", "pixels", "gabor"
    return ("tree", "gaussian", "cauchy") if method == "tan" else ()


def check_classes(labels: list[str], where: str) -> None:
    counts = Counter(labels)
    few = [
        f"{label!r} has {count}"
        for label, count in sorted(counts.items())
        if count < LEAST_EXAMPLES
    ]
    if len(counts) < 2:
        fault = (
            f"The files {where} have a single class, {labels[0]!r}. Add another to tell it from."
        )
    elif len(counts) > MAX_CLASSES:
        fault = f"The files {where} have {len(counts)} classes, and the limit is {MAX_CLASSES}."
    elif few:
        fault = (
            f"Too few examples: each class needs {LEAST_EXAMPLES} files {where}, but "
            f"{', '.join(few[:5])}."
        )
    else:
        return
    raise MienError(Code.INVALID_EXAMPLES, fault)


class _Documented(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class ClassFigures(_Documented):
    examples: int
    precision: float | None
    """Null if the class was never predicted."""
    recall: float
    f1: float


class Confusion(_Documented):
    labels: list[str]
    counts: list[list[int]]
    """A row for each true label, and a column for each predicted one."""


class Skipped(_Documented):
    file: str
    reason: str


class Report(_Documented):
    """From cross-validation that never splits a subject."""

    method: str
    variant: str | None
    examples: int
    subjects: int | None
    """Null if the labels name none, so that each file counted as a person of its own."""
    folds: int
    accuracy: float
    """For labels that are action units, the share of faces with every unit right."""
    kappa: float
    classes: dict[str, ClassFigures]
    confusion: Confusion
    no_face: list[str] = []
    """The files in which no face was found."""
    skipped: list[Skipped] = []
    """Other files that could not be used."""
    compared: dict[str, float] | None = None
    """With `auto`: each method's kappa. Picking the best flatters it a little."""
    warnings: list[str] = []
    seconds: float = 0
    """For cross-validation and the final fit, without finding the faces."""


class Moment(_Documented):
    index: int
    time: float


class Category(_Documented):
    id: int
    name: str
    share: float
    """Of the frames from which the map was made."""
    action_units: dict[str, float]
    """The mean intensity of the units that are typical of it."""
    hidden: Literal["upper", "lower"] | None
    """The half of the face that is covered in most of its frames."""
    frames: list[Moment]
    """The most representative."""
    position: tuple[float, float]
    """Its middle on the map, each from 0 to 1."""
    can_split: bool


class Recognizer(_Documented):
    id: str
    name: str
    created: datetime
    method: str
    labels: list[str]
    report: Report | None = None
    categories: list[Category] | None = None
    """Of a map."""


class RecognizerList(_Documented):
    recognizers: list[Recognizer]
    """Newest first, without `report` and `categories`."""


class MapEdit(_Documented):
    """Applied in this order: split, merge, names."""

    model_config = ConfigDict(extra="forbid")

    split: list[int] = Field(default=[], max_length=MAX_CLASSES)
    """Each of these categories becomes two."""
    merge: list[int] = Field(default=[], max_length=MAX_CLASSES)
    """These become one, which keeps the first's id and name."""
    names: dict[int, Label] = Field(default={}, max_length=MAX_CLASSES)
