"""POST /v1/analyze: what it measures."""

import math

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw, ImageOps
from pydantic import TypeAdapter

from benchmarks.client import encode, faces, largest_face
from mien.protocol.facs import ACTION_UNITS, EMOTIONS
from mien.protocol.results import FrameResult
from tests.pictures import ASTRONAUT, FACE_CENTRE, JPEG, PORTRAIT, centre, probabilities, scene_jpeg


def units_of(face, region):
    return [face["action_units"][unit.key] for unit in ACTION_UNITS if unit.region == region]


def test_the_astronaut_smiles_at_the_camera(service):
    response = service.http.post("/v1/analyze?include=landmarks", content=encode(ASTRONAUT))
    TypeAdapter(FrameResult).validate_json(response.content, strict=True, extra="forbid")
    result = response.json()
    assert (result["index"], result["time"], result["width"], result["height"]) == (0, 0, 512, 512)
    (face,) = result["faces"]
    assert face["id"] == 1
    assert centre(face) == pytest.approx(FACE_CENTRE, abs=5)
    assert face["quality"] == {"level": "action_units", "view": "frontal", "issues": []}
    present = {key for key, unit in face["action_units"].items() if unit["present"]}
    assert {"AU12", "AU25"} <= present <= {"AU06", "AU12", "AU25"}
    assert [int(code[:-1]) for code in face["facs"].split("+")] == sorted(
        int(k[2:]) for k in present
    )
    assert face["emotion"]["label"] == "happiness"
    assert tuple(face["emotion"]["scores"]) == EMOTIONS
    assert sum(face["emotion"]["scores"].values()) == pytest.approx(1, abs=0.001)
    assert abs(face["pose"]["yaw"]) < 10
    assert face["eyes"]["left"]["openness"] > 0.5
    assert math.hypot(*face["eyes"]["gaze"].values()) < 10
    assert np.shape(face["landmarks"]) == (478, 3)


def test_units_follow_the_table(service):
    face = largest_face(service, JPEG)
    assert "landmarks" not in face
    for unit, (key, reading) in zip(ACTION_UNITS, face["action_units"].items(), strict=True):
        assert key == unit.key
        assert ("left" in reading) == ("right" in reading) == unit.sided
        assert reading["present"] == (reading["intensity"] >= 1)


@pytest.mark.parametrize("name", ["coins", "moon", "page", "colorwheel", "shepp_logan_phantom"])
def test_a_picture_without_a_face_has_none(service, name):
    assert faces(service, skimage.util.img_as_ubyte(getattr(skimage.data, name)())) == []


@pytest.mark.parametrize("size", [(1, 1), (2, 3000), (3000, 2)])
def test_slivers_have_no_face(service, size):
    assert faces(service, Image.new("RGB", size, "red")) == []


@pytest.mark.parametrize("side", [48, 224, 2000])
def test_a_tight_portrait(service, side):
    (face,) = faces(service, ASTRONAUT.crop((178, 76, 274, 172)).resize((side, side)))
    assert face["action_units"]["AU12"]["present"]


def test_a_48_megapixel_photo(service):
    (face,) = faces(service, scene_jpeg((5000, 2500, 14), size=(8000, 6000)))
    assert centre(face) == pytest.approx((5000, 2500), abs=60)
    assert face["action_units"]["AU12"]["present"]


@pytest.mark.parametrize(
    ("size", "scale"),
    [((640, 480), 0.36), ((1920, 1080), 0.36), ((4000, 3000), 0.6), ((8000, 6000), 1)],
)
def test_a_group_of_30_small_faces(service, size, scale):
    places = [
        ((c + 0.5) * size[0] / 6, (r + 0.5) * size[1] / 5, scale)
        for c in range(6)
        for r in range(5)
    ]
    found = faces(service, scene_jpeg(*places, size=size))
    assert [face["id"] for face in found] == list(range(1, 31))
    for x, y, _ in places:
        assert min(math.dist((x, y), centre(face)) for face in found) < 15 * scale
    assert {face["emotion"]["label"] for face in found} == {"happiness"}


def test_max_faces_keeps_the_largest(service):
    picture = scene_jpeg((100, 200, 0.7), (300, 200, 1.3), (520, 200, 1))
    assert [centre(f)[0] for f in faces(service, picture)] == pytest.approx([300, 520, 100], abs=6)
    assert [centre(f)[0] for f in faces(service, picture, max_faces=1)] == pytest.approx(
        [300], abs=6
    )


@pytest.mark.parametrize("clockwise", [-30, 15, 40])
def test_turning_the_picture_changes_roll_alone(service, clockwise):
    plain = largest_face(service, ASTRONAUT)["pose"]
    turned = largest_face(service, ASTRONAUT.rotate(-clockwise, Image.Resampling.BICUBIC, True))[
        "pose"
    ]
    assert turned["roll"] - plain["roll"] == pytest.approx(clockwise, abs=2)
    assert (turned["yaw"], turned["pitch"]) == pytest.approx((plain["yaw"], plain["pitch"]), abs=4)


def test_position_follows_the_pinhole_camera(service):
    near = largest_face(service, scene_jpeg((480, 150, 1.4)))["pose"]
    far = largest_face(service, scene_jpeg((160, 330, 0.7)))["pose"]
    wide = largest_face(service, scene_jpeg((480, 150, 1.4)), fov=90)["pose"]
    assert near["x"] > 0 > far["x"]
    assert near["y"] < 0 < far["y"]
    assert 450 < near["z"] < 750
    assert far["z"] / near["z"] == pytest.approx(2, rel=0.05)
    assert wide == near | {"z": pytest.approx(near["z"] * math.tan(math.radians(30)), abs=0.2)}


def test_a_mirror_image_swaps_sides_and_signs(service):
    face, twin = (largest_face(service, p) for p in (PORTRAIT, ImageOps.mirror(PORTRAIT)))
    assert probabilities(twin) == pytest.approx(probabilities(face), abs=0.15)
    for angle, sign in {"yaw": -1, "pitch": 1, "roll": -1}.items():
        assert twin["pose"][angle] == pytest.approx(sign * face["pose"][angle], abs=3)


def test_the_mirrored_option_renames_sides_and_nothing_else(service):
    face = largest_face(service, JPEG, include="landmarks")
    for sided in (face["eyes"], *(u for u in face["action_units"].values() if "left" in u)):
        sided["left"], sided["right"] = sided["right"], sided["left"]
    assert largest_face(service, JPEG, include="landmarks", mirrored=True) == face


def test_dark_glasses_withhold_the_upper_face(service):
    picture = ASTRONAUT.copy()
    pen = ImageDraw.Draw(picture)
    for box in ((184, 88, 221, 116), (229, 90, 266, 118), (200, 96, 250, 100)):
        pen.rounded_rectangle(box, 10, (15, 15, 20))
    face = largest_face(service, picture)
    assert face["quality"]["issues"] == ["upper_face_hidden"]
    assert face["eyes"] == {"left": None, "right": None, "gaze": None}
    assert not any(units_of(face, "upper"))
    assert face["action_units"]["AU12"]["present"]


def test_a_mask_withholds_the_lower_face_and_the_emotion(service):
    picture = ASTRONAUT.copy()
    outline = [(180, 118), (225, 114), (269, 122), (258, 163), (223, 180), (188, 160)]
    ImageDraw.Draw(picture).polygon(outline, (170, 205, 230))
    face = largest_face(service, picture)
    assert face["quality"]["issues"] == ["lower_face_hidden"]
    assert not any(units_of(face, "lower"))
    assert all(units_of(face, "upper"))
    assert face["emotion"] is None


def test_a_mouth_outside_the_picture_is_not_guessed(service):
    face = largest_face(service, ASTRONAUT.crop((120, 0, 330, 134)))
    assert {"out_of_frame", "lower_face_hidden"} & set(face["quality"]["issues"])
    assert not any(units_of(face, "lower"))


def test_brows_above_the_picture_are_not_read(service):
    (face,) = faces(service, PORTRAIT.crop((0, 93, 240, 300)))
    assert "out_of_frame" in face["quality"]["issues"]
    assert (face["action_units"]["AU04"], face["action_units"]["AU12"]["present"]) == (None, True)
