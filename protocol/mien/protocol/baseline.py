"""One person's resting face, as `POST /v1/baselines` returns it and the `baseline` option takes it.

Users keep these. Every number has a meaning that a retraining of the networks leaves unchanged.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from mien.protocol.facs import Emotion

MAX_LOG_ODDS = 100

LogOdds = Annotated[float, Field(ge=-MAX_LOG_ODDS, le=MAX_LOG_ODDS)]
Millimetres = Annotated[float, Field(ge=-500, le=500)]
Depth = Annotated[float, Field(ge=0, le=1000)]
UnitKey = Annotated[str, Field(pattern=r"^AU\d\d$")]

SidedDistance = Literal[
    "inner_brow", "outer_brow", "top_lid", "bottom_lid", "eye_height", "cheek", "lip_corner"
]
MidlineDistance = Literal["brow_distance", "top_lip", "bottom_lip", "lip_height", "lip_width"]
Furrow = Literal["crows_feet", "nasolabial", "nasal_root"]


class Resting(BaseModel):
    """The reference for `include=features`. Pairs are the person's left, then right."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    sided: Annotated[dict[SidedDistance, tuple[Millimetres, Millimetres]], Field(min_length=7)]
    midline: Annotated[dict[MidlineDistance, Millimetres], Field(min_length=5)]
    furrows: dict[Furrow, tuple[Depth, Depth]]
    """Empty if the face was too small to show them."""
    texture: Annotated[list[LogOdds], Field(min_length=132, max_length=132)] | None = None
    """The log Gabor energies of 11 regions, for recognizers of the method `ratio-gmm`."""


class Baseline(BaseModel):
    """Keep it as it is, and send it back as the option `baseline`."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    version: Literal[1]
    frames: int = Field(ge=1)
    """How many pictures it is the median of."""
    action_units: Annotated[dict[UnitKey, tuple[LogOdds, LogOdds, LogOdds]], Field(max_length=100)]
    """The log-odds that each unit is coded: the whole face, its left side, its right."""
    emotion: dict[Emotion, LogOdds]
    """The log-odds of each emotion against neutral."""
    resting: Resting
