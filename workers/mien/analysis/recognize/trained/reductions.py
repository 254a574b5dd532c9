"""The first step of each method, which needs no labels: from features to fewer, tidier values."""

import numpy as np
from sklearn.decomposition import PCA

from mien.analysis.recognize.trained.features import MEASUREMENT_STARTS
from mien.analysis.recognize.trained.steps import Step, beside, run, step

BLOCK_COMPONENTS = (30, 25, 60)
"""For the units, the shape and the skin."""
LEAST_SPREAD_MM = 0.05


def standardised(features: np.ndarray, floor: float = 1e-4) -> Step:
    return step("scale", centres=features.mean(axis=0), scales=features.std(axis=0) + floor)


def principal(count: int, features: np.ndarray, whitening: float = 0) -> Step:
    """The leading principal components. A `whitening` of 1 gives them all the same spread."""
    # With as many like dimensions as examples, any classes can be told apart, and none generalise.
    most = len(features) // 4 if whitening == 1 else len(features) - 1
    count = max(min(count, most, features.shape[1]), 1)
    fitted = PCA(count, svd_solver="randomized", iterated_power=2, random_state=0).fit(features)
    variances = fitted.explained_variance_
    weights = fitted.components_.T / (variances + variances.mean() / 20 + 1e-6) ** (whitening / 2)
    return step("affine", weights=weights, bias=-fitted.mean_ @ weights)


def blockwise(features: np.ndarray) -> Step:
    """Units, shape and skin apart, each with BLOCK_COMPONENTS values and a total variance of 1."""
    branches, blocks = [], np.split(np.arange(features.shape[1]), MEASUREMENT_STARTS)
    for columns, count, is_shape in zip(
        blocks, BLOCK_COMPONENTS, (False, True, False), strict=True
    ):
        branch = [step("take", columns=columns)]
        branch += [standardised(features[:, columns], LEAST_SPREAD_MM)] * is_shape
        branch.append(principal(count, run(branch, features), whitening=is_shape / 2))
        spreads = run(branch, features).var(axis=0)
        padding = np.eye(len(spreads), count) / np.sqrt(spreads.sum() + 1e-9)
        branches.append([*branch, step("affine", weights=padding, bias=np.zeros(count))])
    return beside(*branches)
