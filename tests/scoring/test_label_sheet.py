import numpy as np
import pytest

from mien.scoring.label_sheet import SheetError, read_sheet

CLEAN = "file,AU06,AU12\nday 1/zoë.png,0,2.5\nb.png,1,\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "day 1").mkdir()
    for name in ("day 1/zoë.png", "b.png"):
        (tmp_path / name).touch()

    def read(content):
        (tmp_path / "labels.csv").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        sheet = read_sheet(tmp_path / "labels.csv", tmp_path)
        return sheet.keys, {
            path.name: np.nan_to_num(row, nan=-1).tolist() for path, row in sheet.rows.items()
        }

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("2.5", "2,5"),
        "Study 4, wave 2\n\n" + CLEAN.replace("\n", ",\n,,\n"),
        'subject, File Name, au6, AU_12\n7, "day 1\\ZOË.PNG", no, 2.50\n8, ./b.png, A, 9\n',
    ],
)
def test_a_sheet_as_people_save_it(read, content):
    assert read(content) == (["AU06", "AU12"], {"zoë.png": [0, 2.5], "b.png": [1, -1]})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no heading"),
        ("file,smile\nb.png,1", "no heading"),
        ("file,AU12\n", "no picture"),
        ("file,AU12\nc.png,1", "line 2.*'c.png'"),
        ("file,AU12\nb.png,1\nB.png,0", "line 3.*twice"),
        ("file,AU12\nb.png,7", "line 2, AU12: '7'"),
        ("file,AU12\nb.png,2,5", "line 2 has 3 cells"),
        ("file,AU1,AU01\nb.png,1,1", "two columns"),
    ],
)
def test_a_faulty_sheet_names_the_fault(read, content, message):
    with pytest.raises(SheetError, match=message):
        read(content)
