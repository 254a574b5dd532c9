"""Training sets as people really save them."""

import io
import zipfile
from contextlib import closing

import pytest

from benchmarks.client import zipped
from mien.protocol.errors import MienError
from mien.scoring.label_sheet import SheetError
from mien.scoring.training_set import TrainingSet

ROWS = [(f"{label}/é{n}.jpg", label, f"p{n}") for label in ("calm", "pain") for n in range(3)]
FILES = {file: b"picture" for file, _, _ in ROWS}
SHEET = "file,label,subject\n" + "".join(f"{','.join(row)}\n" for row in ROWS)


def read(files, method="default"):
    with closing(
        TrainingSet(io.BytesIO(files if isinstance(files, bytes) else zipped(files)), method)
    ) as found:
        return [(e.file, e.label, e.subject) for e in found.entries if found.read(e) == b"picture"]


@pytest.mark.parametrize(
    "sheet",
    [
        SHEET,
        SHEET.replace(",", ";"),
        SHEET.replace(",", "\t").encode("utf-16"),
        SHEET.replace("\n", "\r\n").encode("utf-8-sig"),
        SHEET.encode("cp1252"),
        f"Pain study, wave 2\n\n{SHEET}\n,,\n",
        SHEET.replace("/", "\\"),
        SHEET.replace("é", "e\u0301")
        .replace(".jpg", ".JPG")
        .replace("file,label,subject", "File , LABEL,Subject ID"),
        SHEET.replace(",calm,p1", ",Calm,P1"),
        SHEET.replace("\ncalm/", "\nC:\\Study\\calm\\"),
        "\n".join([SHEET.split()[0], *SHEET.split()[:0:-1], SHEET.split()[1]]),
    ],
    ids=range(11),
)
@pytest.mark.parametrize("top", ["", "My Study/"])
def test_every_spelling_gives_the_same_set(sheet, top):
    files = {top + name: data for name, data in (FILES | {"Labels.CSV": sheet}).items()}
    assert read(files | {f"__MACOSX/{top}._labels.csv": b"\0", f"{top}.DS_Store": b"\0"}) == ROWS


@pytest.mark.parametrize("top", ["", "a/b/"])
def test_folders_name_the_labels(top):
    files = {
        top + name: data
        for name, data in (FILES | {"calm/Thumbs.db": b"x", "calm/._1.jpg": b"x"}).items()
    }
    assert read(files) == [(file, label, "") for file, label, _ in ROWS]


def test_action_units_get_one_spelling():
    labels = ["2+1", "AU01 + AU02", "1B+2c", "neutral", "12", "0"]
    sheet = "file,label\n" + "".join(
        f"{file},{label}\n" for file, label in zip(FILES, labels, strict=True)
    )
    assert [label for _, label, _ in read(FILES | {"labels.csv": sheet})] == ["1+2"] * 3 + [
        "0",
        "12",
        "0",
    ]


@pytest.mark.parametrize(
    ("sheet", "named"),
    [
        (SHEET + "gone.jpg,calm,p1\n", "gone.jpg (line 8)"),
        (SHEET + "../../etc/passwd,calm,p1\n", "missing"),
        (SHEET.replace(",pain,", ",calm,"), "single class"),
        (SHEET.replace(",pain,p2", ",calm,p2"), "'pain' has 2"),
        (SHEET.replace(",pain,p2", ",,p2"), "line 7"),
        (SHEET.replace(",pain,p2", ",pain,"), "subject"),
        (SHEET.replace(",pain,", ",1+2,"), "not 'calm'"),
        (SHEET + "calm/é0.jpg,pain,p0\n", "twice"),
        (SHEET + "é0.jpg,pain,p0\n", "could be any"),
        ("picture,mood\n1,2\n", "heading"),
    ],
    ids=range(10),
)
def test_what_is_wrong_is_named(sheet, named):
    with pytest.raises((SheetError, MienError)) as refusal:
        read(FILES | {"labels.csv": sheet})
    assert named in str(refusal.value)


def test_a_zip_cannot_expand_without_limit():
    def packed(method, name, size):
        with zipfile.ZipFile(file := io.BytesIO(zipped(FILES)), "a", method) as archive:
            archive.writestr(name, bytes(size))
        return file.getvalue()

    assert len(read(packed(zipfile.ZIP_DEFLATED, "calm/huge.jpg", 70 * 2**20))) == len(ROWS)
    for bomb, named in (
        (packed(zipfile.ZIP_DEFLATED, "labels.csv", 40 * 2**20), "over 32 MB"),
        (packed(zipfile.ZIP_BZIP2, "calm/b.jpg", 9), "plain zip"),
        (b"junk", "not a whole zip"),
    ):
        with pytest.raises(SheetError, match=named):
            read(bomb)


def test_a_number_is_one_subject_and_one_label_however_it_is_written():
    cells = zip(
        FILES, ["1", "1.0", "1", "2", "2.0", "2"], ["7", "07", "7.0", "7e0", "8", "8"], strict=True
    )
    sheet = "file,label,subject\n" + "".join(f"{','.join(row)}\n" for row in cells)
    assert ["".join(row[1:]) for row in read(FILES | {"labels.csv": sheet})] == ["17"] * 3 + [
        "27",
        "28",
        "28",
    ]
