"""What earlier releases stored must open whole. Add a file for each version, and change none.

Each zip is a data folder, made by the service from `tests.pictures`.
"""

import io
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from benchmarks import processes
from benchmarks.client import exported, stream
from mien.exports.formats import FORMATS
from tests.pictures import labelled_faces


@pytest.fixture(scope="module", params=["data_v1.zip"])
def restored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    with zipfile.ZipFile(Path(__file__).with_name(request.param)) as archive:
        archive.extractall(folder)
    with processes.gateway(MIEN_DATA_DIR=str(folder)) as service:
        yield service


def test_jobs_open_and_export(restored):
    listed = restored.http.get("/v1/jobs").json()["jobs"]
    failed, video, mapped, trained = (
        restored.http.get(f"/v1/jobs/{j['id']}").json() for j in listed
    )
    assert failed["error"]["code"] == "unsupported_video"
    assert (trained["report"]["examples"], len(mapped["categories"])) == (16, 2)
    assert "shut" in exported(restored, mapped, "html")
    assert (video["name"], video["summary"]["tracks"][0]["events"]["blink"]) == ("clip.mp4", 1)
    exports = {kind: exported(restored, video, kind) for kind in FORMATS}
    assert all("blink" in exports[kind] for kind in ("jsonl", "events", "eaf", "html"))
    table, openface = (pd.read_csv(io.StringIO(exports[kind])) for kind in ("csv", "openface"))
    assert table.frame[table.AU43_present].tolist() == [20, 21, 22, 23, 24]
    assert openface[" x_36"].notna().sum() == 36


def test_recognizers_of_every_feature_set_still_recognise(restored):
    names = [each["id"] for each in restored.http.get("/v1/recognizers").json()["recognizers"]]
    pictures = labelled_faces(8)
    frames = [pictures["neutral/2.jpg"]] * 20 + [pictures["shut/2.jpg"]] * 5
    assert len(names) == 9
    for name in names:
        answers = stream(restored, frames, options={"recognizers": [name]})
        labels = [answers[at]["faces"][0]["recognized"][name]["label"] for at in (15, 24)]
        assert labels == ["neutral", "shut"]
