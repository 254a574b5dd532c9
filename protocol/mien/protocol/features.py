"""A face's `features`: the parameters of the AFA system (Tian, Kanade and Cohn 2001).

Each number is the change in a distance on the pose-stabilised face, as a share of its size at rest.
Heights are from the line through the inner eye corners, and positive means higher or larger.
"""

from typing import Literal

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

documented = with_config(ConfigDict(use_attribute_docstrings=True))

LipState = Literal["open", "closed", "tightly_closed"]


@documented
class FurrowReading(TypedDict):
    present: bool
    """Whether it is clearly deeper than at rest."""
    depth: float
    """How much darker its lines are than the skin beside them, in percent."""


@documented
class UpperSide(TypedDict):
    inner_brow: float
    outer_brow: float
    eye_height: float
    top_lid: float
    """As a share of the eye's resting height."""
    bottom_lid: float
    """As a share of the eye's resting height."""
    cheek: float
    crows_feet: FurrowReading | None
    """Furrows are null on a face under 100 px."""
    eye_state: Literal["open", "closed"]


@documented
class UpperFace(TypedDict):
    left: UpperSide | None
    right: UpperSide | None
    brow_distance: float


@documented
class LowerSide(TypedDict):
    lip_corner: float
    nasolabial: FurrowReading | None
    nasolabial_angle: float | None
    """Degrees from the line through the eyes; 90 is straight down. Null without the furrow."""


@documented
class LowerFace(TypedDict):
    left: LowerSide | None
    right: LowerSide | None
    lip_height: float
    lip_width: float
    top_lip: float
    bottom_lip: float
    lip_state: LipState
    nasal_root: FurrowReading | None


@documented
class Features(TypedDict):
    """Each number is the change in a distance, as a share of its resting value: up is positive."""

    reference: Literal["baseline", "population"]
    """Whose resting face. Against the population's, the numbers hold the person's own build too."""
    upper: UpperFace | None
    lower: LowerFace | None
