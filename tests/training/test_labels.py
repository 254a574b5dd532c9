import numpy as np
import pytest

from benchmarks.action_units import Labelled
from mien.scoring.agreement import f1
from training import sheets, targets


def test_committed_labels_are_well_formed():
    labels = targets.read_labels()
    assert sum(targets.part(face) == "train" for face in labels) >= 12_000
    assert {face.split("/")[0] for face in labels} == {"fairface", "ferplus"}
    used = {code.rstrip("+") for codes in labels.values() for code in codes}
    assert used <= {*targets.NUMBERS, *"0ULX"}


def test_copies_of_a_photo_share_a_part():
    for line in targets.REPEATS.read_text().splitlines()[1:]:
        assert len(set(map(targets.part, line.split(",")))) == 1


def test_a_hidden_region_is_unknown_not_absent():
    present = dict(zip(targets.NUMBERS, targets.present_units(["U", "12+", "25"]), strict=True))
    assert np.isnan(present["4"])
    assert (present["12"], present["25"], present["26"]) == (1, 1, 0)


def test_scoring_skips_disputed_labels_and_counts_withheld_as_absent():
    passes = [(["12"], ["12+"]), (["12"], ["12"]), (["12"], ["0"]), (["L"], ["0"]), (["0"], ["0"])]
    truth = np.array([Labelled("face", list(pair)).truth() for pair in passes])
    column = truth[:, [targets.NUMBERS.index("12")]]
    assert f1(column, np.array([[1], [np.nan], [1], [1], [0]])) == pytest.approx([2 / 3])


def test_answers_are_joined_to_their_faces(tmp_path):
    (tmp_path / "faces.txt").write_text("set/a.jpg\nset/b.jpg")
    (tmp_path / "answers_0.txt").write_text("1: U  25\r\n\n0: 6 12+\n")
    sheets.collect(tmp_path, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "face,codes\nset/a.jpg,6 12+\nset/b.jpg,U 25\n"
