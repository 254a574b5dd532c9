"""The options of an analysis, the same on every road."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from mien.protocol.baseline import Baseline
from mien.protocol.errors import Code, MienError
from mien.protocol.limits import MAX_FACES, MAX_NAME_CHARACTERS, MAX_RECOGNIZERS, MAX_VIDEO_SECONDS
from mien.protocol.recognizers import Method, Variant, variants_of

LISTS = ("include", "recognizers")


Name = Annotated[
    str, Field(max_length=MAX_NAME_CHARACTERS, description="Shown in lists and exports.")
]
Second = Annotated[float | None, Field(ge=0, le=MAX_VIDEO_SECONDS)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown(cls, given: Any) -> Any:
        if isinstance(given, dict) and (unknown := sorted(given.keys() - cls.model_fields.keys())):
            if unknown[0] == "baseline" and "fov" in cls.model_fields:
                raise ValueError(
                    "a baseline is too large for a query: send it in the field 'options'"
                )
            known = ", ".join(cls.model_fields)
            raise ValueError(f"unknown option {unknown[0][:40]!r} (the options are {known})")
        return given


class QueryOptions(_Strict):
    """The options that fit in a query string."""

    max_faces: int = Field(
        default=64, ge=1, le=MAX_FACES, description="Report at most this many faces, the largest."
    )
    include: list[Literal["landmarks", "features", "positions"]] = Field(
        default=[],
        description="`landmarks` and `features` add those fields; `positions` adds the head's and "
        "eyes' codes to `facs`. Repeat it, or separate with commas.",
    )
    fov: float = Field(
        default=60,
        ge=1,
        lt=180,
        description="The camera's field of view along the picture's longer side, in degrees. "
        "Only the head's distance depends on it.",
    )
    mirrored: bool = Field(
        default=False,
        description="The input is a mirror image: `left` and `right` are named accordingly. "
        "Pixels and angles stay as sent.",
    )

    recognizers: list[str] = Field(
        default=[],
        max_length=MAX_RECOGNIZERS,
        description="The ids of recognizers and maps to apply. Repeat it, or separate with commas.",
    )

    @field_validator(*LISTS, mode="before")
    @classmethod
    def _split_commas(cls, given: Any) -> Any:
        items = [given] if isinstance(given, str) else given
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return sorted({word.strip() for item in items for word in item.split(",")} - {""})
        return given


class Options(QueryOptions):
    baseline: Baseline | None = Field(
        default=None,
        description="One person's resting face, from `POST /v1/baselines`. It is taken off the "
        "largest face or, in a stream, the face followed longest.",
    )

    def changed_by(self, changes: "Options") -> "Options":
        """These options, with those that `changes` names replaced."""
        return self.model_copy(
            update={name: getattr(changes, name) for name in changes.model_fields_set}
        )


class VideoQuery(QueryOptions):
    name: Name = ""
    baseline_start: Second = Field(
        default=None, description="With `baseline_end`: the seconds in which the face is at rest."
    )
    baseline_end: Second = None

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.baseline_end is None else (self.baseline_start or 0, self.baseline_end)


class VideoOptions(VideoQuery, Options):
    def check(self) -> None:
        """What only the query and the field `options` together can show."""
        start, end = self.baseline_start, self.baseline_end
        if (start is not None or end is not None) and (end or 0) <= (start or 0):
            raise MienError(Code.INVALID_OPTIONS, "`baseline_end` must be after `baseline_start`.")
        if self.interval and self.baseline:
            raise MienError(Code.INVALID_OPTIONS, "Give a `baseline` or an interval, not both.")


class TrainingOptions(_Strict):
    name: Name = ""
    method: Method = "default"
    variant: Variant | None = Field(
        default=None,
        description="For a subspace method `lbp`, `pixels` or `gabor`; for `tan`, `tree`, "
        "`gaussian` or `cauchy`. The first is the default.",
    )
    mirrored: bool = Field(default=False, description="The pictures are mirror images.")

    def check(self) -> None:
        if self.variant and self.variant not in (known := variants_of(self.method)):
            has = f"only {', '.join(known)}" if known else "no variants"
            raise MienError(Code.INVALID_OPTIONS, f"The method {self.method!r} has {has}.")


class MapOptions(_Strict):
    name: Name = ""
    pictures: bool = Field(
        default=False, description="Keep small pictures of the face, to show on the map."
    )
    mirrored: bool = Field(default=False, description="The video is a mirror image.")
