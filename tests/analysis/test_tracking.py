"""Ids across frames, with the real models."""

from collections import Counter

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from mien.analysis.memory import Memory
from mien.analysis.pipeline import Request, analyse
from mien.analysis.steps import run_alone
from mien.protocol.options import Options
from tests.pictures import HEAD, centre, scene


def results(run, pictures, fps=30, **options):
    memory, request = Memory(), Request(Options(**options))
    return [
        run_alone(run, analyse(np.asarray(picture), index, index / fps, request, memory)).result
        for index, picture in enumerate(pictures)
    ]


def follow(run, pictures, fps=30, **options):
    """For each frame, the x of each id."""
    frames = results(run, pictures, fps, **options)
    return [{face["id"]: centre(face)[0] for face in frame["faces"]} for frame in frames]


def room(name, x=320):
    picture = Image.fromarray(getattr(skimage.data, name)()).convert("RGB").resize((640, 480))
    picture.paste(HEAD, (x - 80, 140))
    return picture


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
    assert sorted(seen[-1]) == [1, 2]


def test_a_face_keeps_its_id_through_a_jump_and_a_short_absence(networks):
    pictures = [scene((200, 200, 1))] * 3 + [scene((290, 200, 1))] * 12 + [scene()] * 20
    seen = follow(networks.run, pictures + [scene((290, 200, 1))] * 3, fps=15)
    assert [list(faces) for faces in seen] == [[1]] * 15 + [[]] * 20 + [[1]] * 3


@pytest.mark.parametrize(("x", "gap"), [(520, 2), (120, 40)])
def test_a_face_elsewhere_or_much_later_gets_a_new_id(networks, x, gap):
    pictures = [scene((120, 200, 1))] * 2 + [scene()] * gap + [scene((x, 200, 1))] * 5
    assert list(follow(networks.run, pictures, fps=10)[-1]) == [2]


@pytest.mark.parametrize(("step", "y"), [(8, 230), (8, 200), (4, 230), (11, 200)])
def test_crossing_faces_keep_their_ids(networks, step, y):
    moves = range(0, 441, step)
    seen = follow(networks.run, [scene((540 - x, 240, 0.9), (100 + x, y, 1)) for x in moves])
    for x, faces in zip(moves, seen, strict=True):
        assert faces[1] == pytest.approx(100 + x, abs=15)
    assert seen[-1][2] == pytest.approx(100, abs=10)


def test_ids_survive_a_change_of_resolution(networks):
    picture = scene((150, 200, 1.2), (450, 250, 1))
    seen = follow(networks.run, [picture, picture.resize((1280, 960)), picture.reduce(2)])
    assert [faces[2] for faces in seen] == pytest.approx([450, 900, 225], abs=8)


def test_with_max_faces_a_similar_face_does_not_displace_the_followed_one(networks):
    pictures = [scene((150, 200, 1), (450, 200, 0.95 + t / 200)) for t in range(20)]
    assert {tuple(faces) for faces in follow(networks.run, pictures, 5, max_faces=1)} == {(1,)}


def test_a_camera_cut_ends_the_tracks(networks):
    seen = follow(networks.run, [room("coffee")] * 5 + [room("rocket")] * 5)
    assert [list(faces) for faces in seen] == [[1]] * 5 + [[2]] * 5


def test_another_face_in_the_same_place_gets_a_new_id(networks):
    other = scene()
    other.paste(ImageOps.mirror(HEAD), (240, 140))
    shade = np.clip(np.linspace(-2.2, 4.0, 640), 0.25, 1.5)[None, :, None]
    other = np.clip(np.asarray(other) * shade[:, ::-1] ** 3, 0, 255).astype(np.uint8)
    seen = follow(networks.run, [scene((320, 240, 1))] * 5 + [other] * 3)
    assert [list(faces) for faces in seen] == [[1]] * 5 + [[2]] * 3


def test_a_flash_a_hand_and_two_dark_seconds_are_no_cut(networks):
    plain, covered = room("coffee"), room("coffee")
    ImageDraw.Draw(covered).ellipse((240, 150, 400, 420), fill=(205, 150, 120))
    flash, dark = ImageEnhance.Brightness(plain).enhance(1.4), Image.new("RGB", plain.size)
    pictures = [plain] * 3 + [flash] + [plain] * 3 + [covered] * 10 + [plain] * 6 + [dark] * 20
    seen = follow(networks.run, pictures + [plain] * 6, fps=10)
    assert {face for faces in seen for face in faces} == {1}
    assert list(seen[-1]) == [1]


@pytest.mark.parametrize("speed", [6, 15, 40])
@pytest.mark.parametrize(("across", "down"), [(1, 0), (0, 1), (0.7, 0.7)])
def test_a_face_keeps_its_id_as_a_hand_sweeps_over_it(networks, speed, across, down):
    pictures = []
    for way in range(-240, 241, speed):
        pictures.append(scene((320, 240, 1.5)))
        x, y = 320 + across * way, 240 + down * way
        ImageDraw.Draw(pictures[-1]).ellipse((x - 60, y - 78, x + 60, y + 78), (205, 150, 120))
    assert list(follow(networks.run, pictures + pictures[-1:] * 20)[-1]) == [1]


def test_a_still_face_is_steady_and_a_fast_one_does_not_lag(networks):
    noise = np.random.default_rng(0)
    still = np.asarray(scene((200, 240, 2)))
    noisy = [
        np.clip(still + noise.normal(0, 6, still.shape), 0, 255).astype(np.uint8) for _ in range(40)
    ]
    moving = [scene((200 + 20 * t, 240, 2)) for t in range(1, 12)]
    faces = [
        frame["faces"][0] for frame in results(networks.run, noisy + moving, include=["landmarks"])
    ]
    alone = [
        results(networks.run, [each], include=["landmarks"])[0]["faces"][0] for each in noisy[:12]
    ]

    def shake(faces, read):
        return np.abs(np.diff([read(face) for face in faces], axis=0)).mean()

    for read in (
        lambda face: face["landmarks"],
        lambda face: [face["pose"][n] for n in ("yaw", "pitch")],
    ):
        assert shake(faces[10:40], read) < shake(alone, read) / 3
    moved = np.subtract(faces[-1]["landmarks"], faces[39]["landmarks"]).mean(axis=0)
    assert moved[0] == pytest.approx(220, abs=2)


def test_only_what_has_changed_is_searched_between_sweeps(networks):
    searched = []

    def run(call):
        searched.extend([call.inputs[0].size] * call.network.startswith("detector"))
        return networks.run(call)

    picture = scene((150, 200, 1), size=(1920, 1080))
    follow(run, [picture])
    first = sum(searched)
    follow(run, [picture] * 20, fps=10)
    assert sum(searched) == 2 * first


def test_an_empty_room_costs_no_network_until_someone_comes(networks):
    calls = []

    def run(call):
        calls.append(call.network)
        return networks.run(call)

    follow(run, [scene()])
    first = len(calls)
    follow(run, [scene()] * 10)
    assert len(calls) == 2 * first
    assert [list(faces) for faces in follow(run, [scene(), scene((320, 240, 2))])] == [[], [1]]
