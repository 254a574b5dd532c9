import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, f1_score

from mien.scoring.agreement import f1, icc, kappa


@given(st.integers(0, 10**6))
def test_f1_and_kappa_match_scikit_learn(seed):
    truth, said = np.random.default_rng(seed).integers(2, size=(2, 40, 1)).astype(float)
    with_gaps = np.r_[truth, [[np.nan]]], np.r_[np.where(said, 1, np.nan), [[1]]]
    assert f1(*with_gaps) == pytest.approx([f1_score(truth, said)])
    assert kappa(*with_gaps) == pytest.approx([cohen_kappa_score(truth, said)])


@given(st.integers(0, 10**6))
def test_icc_matches_the_analysis_of_variance(seed):
    ratings = np.random.default_rng(seed).uniform(0, 5, (12, 2))
    rows, columns = ratings.mean(axis=1, keepdims=True), ratings.mean(axis=0)
    between = 2 * rows.var(ddof=1)
    error = np.sum((ratings - rows - columns + ratings.mean()) ** 2) / 11
    gapped = np.r_[ratings, [[np.nan, 3]]]
    assert icc(gapped[:, :1], gapped[:, 1:]) == pytest.approx(
        [(between - error) / (between + error)]
    )


def test_what_the_data_cannot_define_is_nan():
    nothing = np.zeros((5, 1))
    assert np.isnan([f1(nothing, nothing), kappa(nothing, nothing), icc(nothing, nothing)]).all()
