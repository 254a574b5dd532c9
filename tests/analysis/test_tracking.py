"""Ids across frames, with the real models."""

from collections import Counter

import numpy as np
import pytest

from mien.analysis.acquire.track import Tracker
from mien.analysis.pipeline import analyse
from mien.analysis.steps import run_alone
from mien.protocol.options import Options
from tests.pictures import centre, scene


def follow(run, pictures, fps=30, **options):
    """For each frame, the x of each id."""
    tracker, seen = Tracker(), []
    for index, picture in enumerate(pictures):
        steps = analyse(np.asarray(picture), index, index / fps, Options(**options), tracker)
        result, tracker = run_alone(run, steps)
        seen.append({face["id"]: centre(face)[0] for face in result["faces"]})
    return seen


def test_ids_persist_while_faces_move_and_trade_places_in_size(networks):
    seen = follow(
        networks.run,
        [
            scene((120 + 3 * t, 150, 1.2 - t / 60), (520 - 2 * t, 330, 0.7 + t / 60))
            for t in range(30)
        ],
    )
    for t, faces in enumerate(seen):
        assert faces == {1: pytest.approx(120 + 3 * t, abs=6), 2: pytest.approx(520 - 2 * t, abs=6)}


def test_the_detectors_rest_while_a_face_is_followed(networks):
    calls = Counter()

    def run(call):
        calls[call.network] += 1
        return networks.run(call)

    follow(run, [scene((200 + t, 200, 1)) for t in range(60)])
    assert calls["expression"] == 60
    assert 60 <= calls["mesh"] < 66
    assert calls["detector_far"] <= 5


@pytest.mark.parametrize(
    ("fps", "size", "scale"), [(3, (640, 480), 1), (30, (640, 480), 0.4), (60, (1920, 1080), 0.4)]
)
def test_a_new_face_is_noticed_within_half_a_second(networks, fps, size, scale):
    one, two = scene((150, 200, 1), size=size), scene((150, 200, 1), (500, 300, scale), size=size)
    seen = follow(networks.run, [one] + [two] * (1 + fps // 2), fps)
    assert list(seen[-1]) == [1, 2]


def test_a_face_keeps_its_id_through_a_jump_and_a_short_absence(networks):
    pictures = [scene((200, 200, 1))] * 3 + [scene((290, 200, 1))] * 12 + [scene()] * 20
    seen = follow(networks.run, pictures + [scene((290, 200, 1))] * 3, fps=15)
    assert [list(faces) for faces in seen] == [[1]] * 15 + [[]] * 20 + [[1]] * 3


@pytest.mark.parametrize(("x", "gap"), [(520, 2), (120, 40)])
def test_a_face_elsewhere_or_much_later_gets_a_new_id(networks, x, gap):
    pictures = [scene((120, 200, 1))] * 2 + [scene()] * gap + [scene((x, 200, 1))] * 5
    assert list(follow(networks.run, pictures, fps=10)[-1]) == [2]


def test_crossing_faces_never_swap_ids(networks):
    seen = follow(
        networks.run, [scene((540 - 8 * t, 240, 0.9), (100 + 8 * t, 230, 1)) for t in range(56)]
    )
    for t, faces in enumerate(seen):
        assert faces[1] == pytest.approx(100 + 8 * t, abs=15)
    assert seen[-1][2] == pytest.approx(100, abs=10)


def test_ids_survive_a_change_of_resolution(networks):
    picture = scene((150, 200, 1.2), (450, 250, 1))
    seen = follow(networks.run, [picture, picture.resize((1280, 960)), picture.reduce(2)])
    assert [faces[2] for faces in seen] == pytest.approx([450, 900, 225], abs=8)


def test_with_max_faces_a_similar_face_does_not_displace_the_followed_one(networks):
    pictures = [scene((150, 200, 1), (450, 200, 0.95 + t / 200)) for t in range(20)]
    assert {tuple(faces) for faces in follow(networks.run, pictures, 5, max_faces=1)} == {(1,)}
