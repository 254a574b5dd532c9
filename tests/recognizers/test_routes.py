"""Training, applying and keeping recognizers and maps, through the API."""

import pytest
from msgspec import msgpack
from PIL import ImageOps

from benchmarks import processes
from benchmarks.client import encode, exported, faces, job_results, run_job, stream, zipped
from benchmarks.videos import video
from mien.protocol.recognizers import METHODS
from tests.pictures import JPEG, blinking, blinking_mp4, labelled_faces, scene, shut_eyes

OPEN = scene((200, 180, 1.5), size=(400, 360))
SHUT = shut_eyes(OPEN, (200, 180), 1.5)


def training_set(labels=None):
    files, labels = labelled_faces(), labels or {}
    rows = [(file, *file.removesuffix(".jpg").split("/")) for file in files]
    sheet = "".join(
        f"{file},{labels.get(label, label)},{subject}\n" for file, label, subject in rows
    )
    extra = {"wall.jpg": encode(scene()), "broken.jpg": JPEG[:900]}
    sheet += "".join(f"{file},{labels.get('shut', 'shut')},9\n" for file in extra)
    return zipped(files | extra | {"labels.csv": f"file,label,subject\n{sheet}"})


def label(service, picture, name, **options):
    return faces(service, picture, recognizers=name, **options)[0]["recognized"][name]["label"]


@pytest.fixture(scope="module")
def trained(service):
    return run_job(service, training_set(), "recognizers")


def test_the_report(trained):
    report = trained["report"]
    assert (report["accuracy"], report["kappa"], report["subjects"], report["folds"]) == (
        1,
        1,
        8,
        5,
    )
    assert report["confusion"] == {"labels": ["neutral", "shut"], "counts": [[8, 0], [0, 8]]}
    assert report["classes"]["shut"] == {"examples": 8, "precision": 1, "recall": 1, "f1": 1}
    assert (report["no_face"], [each["file"] for each in report["skipped"]]) == (
        ["wall.jpg"],
        ["broken.jpg"],
    )


def test_a_subject_is_never_split(service):
    """Each subject's copies share a label that nothing else predicts, so only a leak can score."""
    pictures = [data for file, data in labelled_faces().items() if file.startswith("neutral")]
    rows = [(f"{n}-{copy}.jpg", "ab"[n % 2], n) for n in range(8) for copy in range(3)]
    sheet = "file,label,subject\n" + "".join(f"{file},{label},{n}\n" for file, label, n in rows)
    archive = zipped({file: pictures[n] for file, _, n in rows} | {"labels.csv": sheet})
    assert (
        run_job(service, archive, "recognizers", method="pca", variant="pixels")["report"][
            "accuracy"
        ]
        < 0.7
    )


def test_every_still_method_learns_classes_and_units(service):
    for labels in (None, {"neutral": "0", "shut": "43+7"}):
        compared = run_job(service, training_set(labels), "recognizers", method="auto")["report"][
            "compared"
        ]
        assert compared.keys() == set(METHODS) - {"auto", "svm-hmm"}
        assert min(compared.values()) >= 0.6


@pytest.mark.parametrize(
    "options", [{"method": "afa"}, {"method": "ratio-gmm"}, {"method": "tan", "variant": "cauchy"}]
)
def test_a_method_that_needs_a_resting_face_works_with_a_baseline_and_without(service, options):
    name = run_job(service, training_set(), "recognizers", **options)["recognizer"]

    def scores(picture, resting):
        baseline = service.http.post("/v1/baselines", content=encode(resting)).json()
        frame = stream(
            service, [encode(picture)], options={"recognizers": [name], "baseline": baseline}
        )[0]
        return frame["faces"][0]["recognized"][name]["scores"]

    assert [label(service, each, name) for each in (OPEN, SHUT)] == ["neutral", "shut"]
    assert scores(SHUT, OPEN)["shut"] > max(0.5, scores(SHUT, SHUT)["shut"])


def test_units_are_recognised_singly_and_named_together(service):
    name = run_job(
        service, training_set({"neutral": "12", "shut": "43+7"}), "recognizers", method="afa"
    )["recognizer"]
    assert [label(service, each, name) for each in (OPEN, SHUT)] == ["12", "7+43"]


def test_it_applies_on_every_road(service, trained):
    name = trained["recognizer"]
    assert label(service, ImageOps.mirror(SHUT), name, mirrored=True) == "shut"
    change = {"type": "options", "options": {"recognizers": [name]}}
    before, after, _ = stream(service, [encode(SHUT), change, encode(SHUT)])
    assert ("recognized" in before["faces"][0], after["faces"][0]["recognized"][name]["label"]) == (
        False,
        "shut",
    )
    job = run_job(service, blinking_mp4(), recognizers=name)
    shut = [
        f["index"]
        for f in job_results(service, job)
        if f["faces"][0]["recognized"][name]["label"] == "shut"
    ]
    assert shut == [*range(20, 25), *range(60, 65)]
    assert name in job["provenance"]["models"]
    assert f"{name}_label" in exported(service, job, "csv")


def test_a_downloaded_recognizer_serves_on_any_worker_of_another_server(
    service, trained, needs_redis
):
    file = service.http.get(f"/v1/recognizers/{trained['recognizer']}/file").content
    with processes.cluster(workers=2) as other:
        added = other.http.post("/v1/recognizers/import", content=file).json()
        assert added["report"] == trained["report"]
        assert {label(other, SHUT, added["id"]) for _ in range(12)} == {"shut"}
        assert other.http.delete(f"/v1/recognizers/{added['id']}").status_code == 204
        gone = other.http.post("/v1/analyze", params={"recognizers": added["id"]}, content=JPEG)
        assert gone.json()["code"] == "unknown_recognizer"


def test_a_damaged_recognizer_is_refused_at_once(service, trained):
    file = service.http.get(f"/v1/recognizers/{trained['recognizer']}/file").content
    content = msgpack.decode(file)
    changes = [
        {"version": 2},
        {"features": "lbp"},
        {"steps": [{"op": "eval"}]},
        {"labels": ["a", "b", "c"]},
        {"report": {}},
    ]
    for bad in (
        file[:-9],
        b"\x80\x04N.",
        *(msgpack.encode(content | change) for change in changes),
    ):
        assert (
            service.http.post("/v1/recognizers/import", content=bad).json()["code"]
            == "invalid_recognizer"
        )


def test_clips_teach_a_sequence_method(service):
    starts = {"blink": (14, 15, 16, 54, 55, 56), "still": (0, 2, 28, 32, 38, 70)}
    clips = {
        f"{kind}/{at}.mp4": video(blinking()[at : at + 16])
        for kind in starts
        for at in starts[kind]
    }
    job = run_job(service, zipped(clips), "recognizers", method="auto")
    assert (job["report"]["method"], job["report"]["accuracy"]) == ("svm-hmm", 1)
    frames = job_results(service, run_job(service, blinking_mp4(), recognizers=job["recognizer"]))
    found = [frame["faces"][0]["recognized"][job["recognizer"]] for frame in frames]
    assert found[:15] == [None] * 15
    assert [found[at]["label"] for at in (17, 30, 50, 70)] == ["still", "blink", "still", "blink"]
    for name, spans in (("blink", (26, 31, 66, 71)), ("still", (40, 60, 80, 90))):
        windows = found[slice(*spans[:2])] + found[slice(*spans[2:])]
        assert {each["label"] for each in windows} == {name}
    assert "takes pictures" in run_job(service, zipped(clips), "recognizers")["error"]["detail"]


@pytest.mark.parametrize("pictures", [False, True])
def test_a_map_finds_categories_and_keeps_pictures_only_when_asked(service, pictures):
    job = run_job(service, blinking_mp4(), "maps", pictures=pictures)
    assert [
        ("AU43" in each["action_units"], round(each["share"], 1)) for each in job["categories"]
    ] == [(False, 0.9), (True, 0.1)]
    assert ("data:image/jpeg" in exported(service, job, "html")) == pictures
    assert (
        b"JFIF" in service.http.get(f"/v1/recognizers/{job['recognizer']}/file").content
    ) == pictures


def test_a_map_is_named_split_and_merged(service):
    job = run_job(service, blinking_mp4(), "maps")
    name = job["recognizer"]

    def edit(**changes):
        answer = service.http.patch(f"/v1/recognizers/{name}", json=changes).json()
        return answer.get("code") or {each["id"]: each["name"] for each in answer["categories"]}

    assert edit(split=[1], names={2: "<b>asleep"}) == {
        1: "category 1",
        2: "<b>asleep",
        3: "category 3",
    }
    found = faces(service, SHUT, recognizers=name)[0]["recognized"][name]
    assert (found["label"], len(found["position"])) == ("<b>asleep", 2)
    assert "&lt;b&gt;asleep" in exported(service, job, "html")
    assert edit(merge=[3, 1]) == {2: "<b>asleep", 3: "category 3"}
    assert edit(split=[1]) == edit(names={3: "<b>asleep"}) == "invalid_edit"
