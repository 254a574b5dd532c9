"""POST /v1/baselines, the baseline option, and the features that are measured against it."""

import io
import json
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import ImageOps

from benchmarks.client import encode, stream
from mien.protocol.baseline import Baseline
from tests.pictures import ASTRONAUT, JPEG, scene, scene_jpeg

CLOSE_UP = ASTRONAUT.crop((125, 20, 325, 240)).resize((400, 440))


def clip(pictures, container="mp4", codec="mpeg4", rate=30, rotation=0):
    file = io.BytesIO()
    with av.open(file, "w", container) as output:
        video = output.add_stream(
            codec, Fraction(rate), width=pictures[0].width, height=pictures[0].height
        )
        video.bit_rate = 4_000_000
        video.set_display_rotation(rotation)
        for picture in [*pictures, None]:
            output.mux(video.encode(picture and av.VideoFrame.from_image(picture)))
    return file.getvalue()


def analysed(service, picture, **options):
    files = {"file": encode(picture), "options": json.dumps(options).encode()}
    return service.http.post("/v1/analyze", files=files).raise_for_status().json()["faces"]


def baseline_of(service, file, **options):
    return (
        service.http.post("/v1/baselines", content=file, params=options).raise_for_status().json()
    )


@pytest.fixture(scope="module")
def baseline(service):
    return baseline_of(service, encode(CLOSE_UP))


def ratios(value):
    if isinstance(value, dict):
        return [n for key, item in value.items() if key != "depth" for n in ratios(item)]
    return [value] if isinstance(value, float) else []


def test_a_face_against_its_own_baseline_shows_nothing(service, baseline):
    assert Baseline.model_validate(baseline).frames == 1
    assert len(json.dumps(baseline)) < 3000
    (face,) = analysed(service, CLOSE_UP, baseline=baseline, include=["features"])
    assert (face["baseline"], face["facs"], face["emotion"]["label"]) == (True, "", "neutral")
    assert max(unit["intensity"] for unit in face["action_units"].values()) < 0.5
    features = face["features"]
    assert features["reference"] == "baseline"
    assert ratios(features) == pytest.approx([0] * 19, abs=0.001)
    assert not features["lower"]["left"]["nasolabial"]["present"]


def test_without_a_baseline_features_go_by_the_typical_resting_face(service):
    (face,) = analysed(service, CLOSE_UP, include=["features"])
    assert "baseline" not in face
    upper, lower = face["features"]["upper"], face["features"]["lower"]
    assert face["features"]["reference"] == "population"
    assert lower["lip_width"] > 0.15
    assert min(lower["left"]["lip_corner"], lower["right"]["lip_corner"]) > 0.03
    assert (lower["lip_state"], upper["left"]["eye_state"]) == ("open", "open")
    assert any(lower[side]["nasolabial"]["present"] for side in ("left", "right"))


def test_furrows_are_null_on_a_small_face(service):
    (face,) = analysed(service, scene((300, 200, 0.6)), include=["features"])
    assert face["features"]["upper"]["left"]["crows_feet"] is None
    assert face["features"]["lower"]["nasal_root"] is None


def test_a_baseline_made_in_a_mirror_names_the_same_sides(service, baseline):
    twin = baseline_of(service, encode(ImageOps.mirror(CLOSE_UP)), mirrored=True)
    ours, theirs = (np.subtract(*b["resting"]["furrows"]["nasolabial"]) for b in (baseline, twin))
    assert abs(ours) > 0.3
    assert theirs == pytest.approx(ours, rel=0.6)


def test_a_baseline_stays_with_one_person(service, baseline):
    frames = [scene_jpeg((150, 200, 1.3 - t / 25), (480, 200, 0.9 + t / 25)) for t in range(10)]
    for frame in stream(service, frames, options={"baseline": baseline})[:-1]:
        assert {
            f["id"]: (f["baseline"], f["action_units"]["AU12"]["intensity"] > 3)
            for f in frame["faces"]
        } == {1: (True, False), 2: (False, True)}


def test_a_stream_can_set_and_clear_its_baseline(service, baseline):
    picture, change = encode(CLOSE_UP), lambda b: {"type": "options", "options": {"baseline": b}}
    frames = stream(service, [picture, change(baseline), picture, change(None), picture])[:-1]
    assert [f["faces"][0]["action_units"]["AU12"]["present"] for f in frames] == [True, False, True]


def test_a_stored_version_1_baseline_still_opens(service):
    stored = json.loads((Path(__file__).parents[1] / "stored/baseline_v1.json").read_text())
    (face,) = analysed(service, CLOSE_UP, baseline=stored, include=["features"])
    assert ratios(face["features"]["upper"]) == pytest.approx([0] * 13, abs=0.1)
    assert face["action_units"]["AU12"]["intensity"] < 2


@pytest.mark.parametrize(
    ("container", "codec", "rotation"),
    [("mp4", "mpeg4", 0), ("mov", "mpeg4", -90), ("webm", "libvpx", 0)],
)
def test_a_clip_gives_the_baseline_of_its_still(service, baseline, container, codec, rotation):
    pictures = [CLOSE_UP.point(lambda _: 0)] * 3 + [CLOSE_UP] * 27
    pictures = [picture.rotate(-rotation, expand=True) for picture in pictures]
    made = baseline_of(service, clip(pictures, container, codec, rotation=rotation))
    assert made["frames"] == 9
    assert made["resting"]["midline"] == pytest.approx(baseline["resting"]["midline"], abs=2)


@pytest.mark.parametrize(
    ("file", "code", "named"),
    [
        (scene_jpeg(), "no_usable_face", "no face"),
        (scene_jpeg((150, 200, 1), (450, 200, 1)), "no_usable_face", "several faces"),
        (encode(ASTRONAUT.crop((120, 0, 330, 134))), "no_usable_face", "whole face"),
        (JPEG[:999], "damaged_image", "cut off"),
        (b"words", "unsupported_image", "MP4"),
        (clip([CLOSE_UP] * 5)[:5000], "unsupported_image", "whole video"),
        (clip([CLOSE_UP.reduce(4)] * 40, rate=1), "clip_too_long", "30 seconds"),
    ],
    ids=range(7),
)
def test_what_makes_no_baseline_says_why(service, file, code, named):
    problem = service.http.post("/v1/baselines", content=file).json()
    assert problem["code"] == code
    assert named in problem["detail"]


def test_a_playlist_cannot_reach_other_files(service, tmp_path):
    (target := tmp_path / "private.ts").write_bytes(clip([CLOSE_UP] * 5, "mpegts", "mpeg2video"))
    assert baseline_of(service, target.read_bytes())["frames"]
    for playlist in (
        f"ffconcat version 1.0\nfile '{target}'\n",
        f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile://{target}\n#EXT-X-ENDLIST\n",
    ):
        assert service.http.post("/v1/baselines", content=playlist).status_code == 415


def test_a_misplaced_or_altered_baseline_is_refused(service, baseline):
    in_query = service.http.post("/v1/analyze?baseline=x", content=JPEG).json()
    assert "field 'options'" in in_query["detail"]
    for altered in (baseline | {"version": 2}, baseline | {"resting": {}}, "an id"):
        files = {"file": JPEG, "options": json.dumps({"baseline": altered}).encode()}
        problem = service.http.post("/v1/analyze", files=files).json()
        assert (problem["code"], "baseline" in problem["detail"]) == ("invalid_options", True)
