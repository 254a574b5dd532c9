"""The exports of a real job, opened as their users would."""

import csv
import io
import json
import math
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pympi
import pytest
from PIL import ImageOps

from benchmarks.client import events_of, exported, job_results, run_job
from benchmarks.videos import video
from mien.exports.openface import COLUMNS
from tests.pictures import blinking, scene

NAME = '=cmd|"/c x"!<script>alert(1)</script>\r\nX-Evil: é\x07&.mp4'


@pytest.fixture(scope="module")
def job(service):
    empty, two = scene(size=(352, 288)), scene((90, 150, 0.9), (260, 150, 1), size=(352, 288))
    return run_job(
        service, video([*blinking()[:40], *[empty] * 3, *[two] * 20]), name=NAME, include="features"
    )


def test_the_csv_has_a_row_for_each_face_and_for_a_frame_with_none(service, job):
    table, frames = (
        pd.read_csv(io.StringIO(exported(service, job, "csv"))),
        job_results(service, job),
    )
    assert table.groupby("frame").size().tolist() == [max(len(f["faces"]), 1) for f in frames]
    assert table[table.status == "no_face"].frame.tolist() == [40, 41, 42]
    assert table[table.status == "no_face"].AU12.isna().all()
    first, face = table.iloc[0], frames[0]["faces"][0]
    assert (first.AU12, first.AU12_left, first.yaw, first.happiness, first.lower_lip_width) == (
        face["action_units"]["AU12"]["intensity"],
        face["action_units"]["AU12"]["left"],
        face["pose"]["yaw"],
        face["emotion"]["scores"]["happiness"],
        face["features"]["lower"]["lip_width"],
    )
    assert table.columns.is_unique
    assert json.loads(first.provenance) == frames[0]["provenance"] == job["provenance"]


def test_the_events_are_the_same_in_every_format(service, job, tmp_path):
    events = events_of(job_results(service, job))
    expected = sorted(
        (e["face"], e.get("unit", e["kind"]), round(1000 * e["start"])) for e in events
    )
    rows = list(csv.DictReader(io.StringIO(exported(service, job, "events"))))
    assert (
        sorted(
            (int(r["face"]), r["unit"] or r["kind"], round(1000 * float(r["start"]))) for r in rows
        )
        == expected
    )
    (tmp_path / "a.eaf").write_text(exported(service, job, "eaf"))
    elan = pympi.Eaf(str(tmp_path / "a.eaf"))
    spans = [
        (tier.split(), span)
        for tier in elan.get_tier_names()
        for span in elan.get_annotation_data_for_tier(tier)
    ]
    assert sorted((int(face), name, start) for (_, face, name), (start, _, _) in spans) == expected
    assert len(events) == sum(sum(track["events"].values()) for track in job["summary"]["tracks"])
    assert (1, "blink") in {each[:2] for each in expected}


def test_a_files_name_stays_text(service, job):
    for kind in ("csv", "events"):
        assert (
            next(csv.DictReader(io.StringIO(exported(service, job, kind), newline="")))["file"]
            == f"'{NAME}"
        )
    response, tags = service.http.get(f"/v1/jobs/{job['id']}/result?format=html"), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(response.text)
    assert [tag for tag, _ in tags].count("script") == 1
    links = [found[name] for _, found in tags for name in ("src", "href") if name in found]
    assert all(link.startswith(("#", "data:")) for link in links)
    assert "x-evil" not in response.headers
    assert response.headers["content-disposition"].count('"') == 2


def openface(service, job):
    return pd.read_csv(io.StringIO(exported(service, job, "openface"))).rename(columns=str.strip)


def test_openface_rows_are_numbers_and_nothing_is_invented(service, job):
    table = openface(service, job)
    assert (len(COLUMNS), table.columns.tolist()) == (714, COLUMNS)
    assert {dtype.kind for dtype in table.dtypes} == {"i", "f"}
    assert table.iloc[0][["frame", "face_id", "timestamp", "success"]].tolist() == [1, 0, 0, 1]
    assert table[table.AU45_c == 1].frame.tolist() == [21, 22, 23, 24, 25]
    assert table[table.success == 0].iloc[:, 5:].isna().all(axis=None)
    pupils = [
        f"eye_lmk_{axis}_{eye + at}" for axis in "xyXYZ" for eye in (20, 48) for at in range(8)
    ]
    assert table.columns[table.iloc[0].isna()].tolist() == pupils + [
        c for c in COLUMNS if c.startswith("p_")
    ]


def test_openface_signs(service):
    def row(picture):
        return openface(service, run_job(service, video([picture] * 2))).iloc[0]

    level, right = scene((320, 240, 1.5)), scene((520, 240, 1.5))
    middle, tilted, aside, mirrored = map(
        row, (level, level.rotate(-15), right, ImageOps.mirror(right))
    )
    assert tilted.pose_Rz - middle.pose_Rz == pytest.approx(math.radians(15), abs=0.04)
    # A face on the right that looks at the camera is turned to the picture's left.
    assert aside.pose_Ry - middle.pose_Ry == pytest.approx(
        math.atan(aside.pose_Tx / aside.pose_Tz), abs=0.06
    )
    assert aside.gaze_angle_x < -0.2 < 0.2 < mirrored.gaze_angle_x
    assert middle.x_36 < middle.x_45
    assert middle.eye_lmk_x_8 < middle.eye_lmk_x_36
    assert middle.y_8 > middle.y_27
    assert np.hypot(middle.X_45 - middle.X_36, middle.Z_45 - middle.Z_36) == pytest.approx(
        90, abs=10
    )
