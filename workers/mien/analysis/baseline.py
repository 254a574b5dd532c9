"""Making a baseline: the median of one person's resting face over some pictures."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mien.analysis.acquire.track import Tracker
from mien.analysis.arrays import Pixels
from mien.analysis.features import Surface, surface
from mien.analysis.measure.texture import Singles, region_texture
from mien.analysis.pipeline import observe
from mien.analysis.recognize.action_units import KEYS
from mien.analysis.recognize.expression import Expression
from mien.analysis.recognize.trained.examples import example_of
from mien.analysis.steps import Steps
from mien.protocol.baseline import MAX_LOG_ODDS, Baseline, Resting
from mien.protocol.errors import Code, MienError
from mien.protocol.facs import EMOTIONS
from mien.protocol.options import Options

RIVAL_AREA = 0.5
"""A second face this large, beside the largest, leaves in doubt whose baseline is meant."""
SEVERAL = "several faces of similar size"


class BaselineMaker:
    ENOUGH = 50
    """Pictures."""

    def __init__(self, *, mirrored: bool) -> None:
        self._options, self._tracker = Options(max_faces=2, mirrored=mirrored), Tracker()
        self._expressions: list[Expression] = []
        self._surfaces: list[Surface] = []
        self._textures: list[Singles] = []
        self._faults = Counter[str]()

    @property
    def full(self) -> bool:
        return len(self._expressions) >= self.ENOUGH

    def add(self, image: Pixels, time: float) -> Steps[None]:
        observed, self._tracker = yield from observe(image, time, self._options, self._tracker)
        faces = list(observed.values())
        if len(faces) > 1 and faces[1].area > RIVAL_AREA * faces[0].area:
            self._faults[SEVERAL] += 1
        elif not faces or not (face := faces[0].measured):
            self._faults["no face" if not faces else "no_landmarks"] += 1
        elif face.seen.issues:
            self._faults[face.seen.issues[0]] += 1
        else:
            self._expressions.append(face.expression)
            self._surfaces.append(surface(image, face, mirrored=self._options.mirrored))
            example = example_of(face, None, mirrored=self._options.mirrored)
            self._textures.append(region_texture(example["crop"], example["points"]))

    def finish(self, *, emotion: bool) -> Baseline:
        if not self._expressions or self._faults[SEVERAL] > len(self._expressions):
            causes = ", ".join(cause for cause, _ in self._faults.most_common()) or "no picture"
            raise MienError(
                Code.NO_USABLE_FACE,
                f"No baseline can be made of this ({causes}). Send one person's whole face at "
                "rest, sharp and turned to the camera.",
            )
        units = _median(
            each.log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS) for each in self._expressions
        )
        emotions = _median(
            each.emotion.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS) for each in self._expressions
        )
        return Baseline(
            version=1,
            frames=len(self._expressions),
            action_units=dict(zip(KEYS, units, strict=True)),
            emotion=dict(zip(EMOTIONS, emotions, strict=True)) if emotion else {},
            resting=resting(self._surfaces).model_copy(update={"texture": _median(self._textures)}),
        )


def resting(surfaces: Sequence[Surface], furrow_percentile: float = 50) -> Resting:
    lined = [each.furrows for each in surfaces if each.furrows]
    return Resting(
        sided={name: _median(each.sided[name] for each in surfaces) for name in surfaces[0].sided},
        midline={
            name: _median(each.midline[name] for each in surfaces) for name in surfaces[0].midline
        },
        furrows={
            name: _median(
                ([side.depth for side in each[name]] for each in lined), furrow_percentile
            )
            for name in (lined[0] if lined else {})
        },
    )


def _median(values: Iterable[Any], percentile: float = 50) -> Any:
    return np.percentile(np.array(list(values), float), percentile, axis=0).round(3).tolist()
