"""`mien analyze`, `mien train` and `mien map`."""

import json
import subprocess

import av
import pandas as pd
import pympi
import pytest
from PIL import Image

from benchmarks import processes
from benchmarks.client import video_frames
from tests.pictures import JPEG, PORTRAIT, blinking_mp4, labelled_faces
from tests.recordings import BEEP_AT_S, with_sound


@pytest.fixture
def mien(tmp_path, service):
    (tmp_path / "study/day 2").mkdir(parents=True)
    for name, data in {
        "=a.JPG": JPEG,
        "day 2/clip.mp4": blinking_mp4(),
        "notes.txt": b"x",
        "._a.jpg": b"x",
    }.items():
        (tmp_path / "study" / name).write_bytes(data)

    def run(*arguments, server=service.url, status=0):
        environment = processes.environment(**{"MIEN_SERVER": server} if server else {})
        done = subprocess.run(
            [*processes.MIEN, *arguments],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
        return done

    return run


def test_a_mixed_folder_to_one_csv_with_no_server(mien, tmp_path):
    (tmp_path / "study/broken.jpg").write_bytes(JPEG[:900])
    done = mien("analyze", "study", "-o", "all.csv", server=None, status=1)
    assert "broken.jpg: The image is cut off" in done.stderr
    assert "blink 2" in done.stdout
    table = pd.read_csv(tmp_path / "all.csv")
    assert table.groupby("file").size().to_dict() == {"study/=a.JPG": 1, "study/day 2/clip.mp4": 90}
    assert (table.AU12 > 1).all()


def test_a_video_to_elan_a_report_and_an_overlay(mien, tmp_path, service):
    before = service.http.get("/v1/jobs").json()
    mien(
        "analyze",
        "study/day 2/clip.mp4",
        "-o",
        "a.eaf",
        "-o",
        "a.html",
        "-o",
        "a.events.csv",
        "--overlay",
        "a.mp4",
    )
    elan = pympi.Eaf(str(tmp_path / "a.eaf"))
    assert len(elan.get_annotation_data_for_tier("face 1 blink")) == 2
    assert elan.media_descriptors[0]["RELATIVE_MEDIA_URL"] == "./clip.mp4"
    assert "Blink" in (tmp_path / "a.html").read_text()
    assert "blink" in pd.read_csv(tmp_path / "a.events.csv").kind.tolist()
    drawn, plain = (video_frames(tmp_path / name)[0] for name in ("a.mp4", "study/day 2/clip.mp4"))
    assert len(drawn) == 90
    assert 0.01 < (abs(drawn[9].astype(int) - plain[9]).max(axis=2) > 50).mean() < 0.2
    assert service.http.get("/v1/jobs").json() == before


def test_nothing_is_overwritten_unasked_and_what_is_done_is_skipped(mien, tmp_path):
    outputs = ("analyze", "study", "-o", "all.csv", "-o", "each/", "--format", "openface")
    mien(*outputs)
    first = (tmp_path / "all.csv").read_text()
    assert "--overwrite" in mien(*outputs, status=2).stderr
    (tmp_path / "study/new.jpg").write_bytes(JPEG)
    assert [
        line.split(":")[0] for line in mien(*outputs, "--skip-existing").stdout.splitlines()
    ] == ["study/new.jpg", "  face 1"]
    assert (tmp_path / "all.csv").read_text().removeprefix(first).count("\n") == 1
    assert sorted(path.name for path in tmp_path.glob("each/**/*.csv")) == [
        f"{name}.openface.csv" for name in ("=a.JPG", "clip.mp4", "new.jpg")
    ]
    assert (
        "is an input"
        in mien(
            "analyze", "study/new.jpg", "--overlay", "study/new.jpg", "--overwrite", status=2
        ).stderr
    )


@pytest.mark.parametrize("output", ["all.csv", "all.jsonl", "each/"])
def test_skipping_knows_a_file_by_its_path_however_it_is_named(mien, tmp_path, output):
    for folder in ("p1", "p2"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.jpg").write_bytes(JPEG)
    (tmp_path / "=b.jpg").write_bytes(JPEG)

    def analysed(*paths):
        return mien("analyze", *paths, "-o", output, "--skip-existing").stdout.count("1 face")

    again = [str(tmp_path / "p1"), "p1/../p2/a.jpg", "./=b.jpg"]
    assert [analysed("p1/a.jpg"), analysed("p2", "=b.jpg"), analysed(*again)] == [1, 2, 0]
    if output != "each/":
        refused = mien("analyze", "study", "-o", output, "--skip-existing", "--mirrored", status=2)
        assert "another mirrored" in refused.stderr


def test_a_format_goes_to_the_output_that_names_none_or_is_refused(mien, tmp_path):
    mien("analyze", "study/=a.JPG", "-o", "a.jsonl", "-o", "b.txt", "--format", "csv")
    assert [(tmp_path / name).read_text()[:5] for name in ("a.jsonl", "b.txt")] == [
        '{"fil',
        "file,",
    ]
    refused = mien("analyze", "study", "-o", "c.csv", "-o", "c.jsonl", "--format", "eaf", status=2)
    assert "No -o takes the format eaf" in refused.stderr


@pytest.mark.parametrize(
    ("container", "lead_s", "parts"),
    [("mp4", 0, 1), ("matroska", 1, 1), ("mpegts", -0.5, 1), ("mpegts", 0, 2)],
)
def test_an_overlay_keeps_its_sound_in_step(mien, tmp_path, container, lead_s, parts):
    rates = [44_100, 48_000][:parts]
    clip = b"".join(with_sound(blinking_mp4(), container, 3, lead_s, rate) for rate in rates)
    (tmp_path / "in.mp4").write_bytes(clip)
    mien("analyze", "in.mp4", "--overlay", "out.mp4")
    with av.open(tmp_path / "out.mp4") as drawn:
        first = next(drawn.decode(video=0)).time
        drawn.seek(0)
        loud = [f.time - first for f in drawn.decode(audio=0) if abs(f.to_ndarray()).max() > 0.2]
    onsets = [now for before, now in zip([-9, *loud], loud, strict=False) if now - before > 1]
    assert onsets == pytest.approx([BEEP_AT_S + 3 * part for part in range(parts)], abs=0.1)


def test_a_baseline_standard_output_and_a_pictures_overlay(mien, tmp_path):
    done = mien(
        "analyze",
        "study/=a.JPG",
        "--baseline",
        "study/=a.JPG",
        "--format",
        "jsonl",
        "--overlay",
        "a.png",
    )
    (face,) = json.loads(done.stdout)["faces"]
    assert (face["facs"], face["baseline"], "landmarks" in face) == ("", True, False)
    with Image.open(tmp_path / "a.png") as drawn:
        assert drawn.size == PORTRAIT.size


def test_each_mistake_names_the_next_step(mien, keyed):
    assert (
        "mien serve"
        in mien("analyze", "study", server=f"127.0.0.1:{processes.free_port()}", status=1).stderr
    )
    assert "--key" in mien("analyze", "study", "--key", "wrong", server=keyed.url, status=1).stderr
    assert "--port" in mien("serve", "--port", keyed.port, status=1).stderr
    assert "--format" in mien("analyze", "study", "-o", "a.xlsx", status=2).stderr
    assert "-o results/" in mien("analyze", "study", "-o", "a.openface.csv", status=2).stderr
    assert "No such file" in mien("analyze", "gone.jpg", status=1).stderr


def test_train_and_map_make_files_that_analyze_uses(mien, tmp_path):
    for name, data in labelled_faces(5).items():
        (tmp_path / "eyes" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "eyes" / name).write_bytes(data)
    assert "accuracy 100.0%" in mien("train", "eyes", server=None).stdout
    mien("map", "study/day 2/clip.mp4")
    mien("map", "clip.mien", "--name", "2=asleep", "--overwrite")
    assert "asleep" in (tmp_path / "clip.html").read_text()
    mien(
        "analyze",
        "study/day 2",
        "--recognizer",
        "eyes.mien",
        "--recognizer",
        "clip.mien",
        "-o",
        "a.csv",
    )
    table = pd.read_csv(tmp_path / "a.csv")
    assert table.loc[[10, 22], ["eyes_label", "clip_label"]].to_numpy().tolist() == [
        ["neutral", "category 1"],
        ["shut", "asleep"],
    ]
