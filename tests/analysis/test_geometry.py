"""Signs, units and sides, pinned on the mean face."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mien.analysis import landmarks as lm
from mien.analysis.acquire.regions import Region, crop
from mien.analysis.measure import pose
from mien.analysis.measure.eyes import IRISES, LOWER_LIDS, UPPER_LIDS, EyeMeasures, measure_eyes
from mien.analysis.measure.mean_face import MEAN_FACE, TWINS


def posed(yaw=0, pitch=0, roll=0, points=MEAN_FACE.points):
    return Rotation.from_euler("ZYX", [roll, -yaw, -pitch], degrees=True).apply(points)[None]


def eyes_of(points):
    heads = MEAN_FACE.fit(points)
    eyes = measure_eyes(heads.undo(points)[0], heads.rotation[0])
    return EyeMeasures(*map(np.array, zip(*eyes, strict=True)))


def test_the_helper_turns_the_head_as_the_docs_say():
    level = posed()[0]
    assert posed(yaw=20)[0, lm.NOSE_TIP, 0] > level[lm.NOSE_TIP, 0]
    assert posed(pitch=20)[0, lm.NOSE_TIP, 1] < level[lm.NOSE_TIP, 1]
    assert posed(roll=20)[0, lm.FOREHEAD, 0] > level[lm.FOREHEAD, 0]
    assert level[lm.LEFT_EYE_OUTER, 0] > 0


@given(st.floats(-80, 80), st.floats(-60, 60), st.floats(-170, 170), st.floats(0.1, 20))
def test_a_fit_recovers_any_pose_and_size(yaw, pitch, roll, scale):
    points = posed(yaw, pitch, roll) * scale + [300, -40, 7]
    heads = MEAN_FACE.fit(points)
    assert pose.fitted_angles(heads.rotation[0]) == pytest.approx([yaw, pitch, roll], abs=1e-6)
    assert heads.undo(points)[0] == pytest.approx(MEAN_FACE.points, abs=1e-6)


def test_the_mean_face_is_symmetric_and_life_sized():
    assert MEAN_FACE.points[TWINS] * [-1, 1, 1] == pytest.approx(MEAN_FACE.points, abs=0.002)
    assert 58 < np.ptp(MEAN_FACE.points[IRISES, 0]) < 68


@pytest.mark.parametrize(("shift", "axis"), [((3, 0, 0), 0), ((0, -3, 0), 1)])
def test_irises_moved_right_or_up_read_positive(shift, axis):
    points = MEAN_FACE.points.copy()
    points[IRISES] += shift
    rest, moved = eyes_of(posed()), eyes_of(points[None])
    assert (moved.gaze - rest.gaze)[:, axis] == pytest.approx([18.5, 18.5], abs=1)
    assert (moved.iris - rest.iris)[:, axis] == pytest.approx([0.21, 0.21], abs=0.02)


def test_gaze_turns_with_the_head_while_the_irises_stay_put():
    turned = eyes_of(posed(yaw=25))
    assert turned.gaze[:, 0] == pytest.approx([25, 25], abs=3)
    assert turned.iris == pytest.approx(eyes_of(posed()).iris, abs=0.03)


def test_closing_the_left_eye_leaves_the_right_open():
    points = MEAN_FACE.points.copy()
    points[UPPER_LIDS[0]] = points[LOWER_LIDS[0]]
    left, right = eyes_of(posed(yaw=15, points=points)).openness
    assert left == 0
    assert right > 0.5


@given(st.floats(60, 140), st.floats(10, 60), st.floats(-3, 3), st.integers(1, 3))
def test_a_crop_shows_what_its_matrix_says(x, side, angle, samples):
    ramp = np.broadcast_to(np.arange(200, dtype=np.uint8), (200, 200)).copy()
    region = Region(x, 100, side, angle)
    centres = np.dstack([*(np.indices((8, 8))[::-1] + 0.5), np.ones((8, 8))])
    expected = centres @ region.matrix(8)[0] - 0.5
    assert crop(ramp, region, 8, samples) == pytest.approx(expected, abs=1)
