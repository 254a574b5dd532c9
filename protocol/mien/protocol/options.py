"""The options of an analysis, the same on every road."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from mien.protocol.baseline import Baseline
from mien.protocol.limits import MAX_FACES


class QueryOptions(BaseModel):
    """The options that fit in a query string."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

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

    @model_validator(mode="before")
    @classmethod
    def _name_unknown(cls, given: Any) -> Any:
        if isinstance(given, dict) and (unknown := sorted(given.keys() - cls.model_fields.keys())):
            if unknown[0] == "baseline":
                raise ValueError(
                    "a baseline is too large for a query: send it in the field 'options'"
                )
            known = ", ".join(cls.model_fields)
            raise ValueError(f"unknown option {unknown[0][:40]!r} (the options are {known})")
        return given

    @field_validator("include", mode="before")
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
