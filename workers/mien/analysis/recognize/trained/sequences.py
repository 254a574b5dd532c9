"""UCSD's reader of clips: SVM outputs over time, into one hidden Markov model for each class."""

import numpy as np
from sklearn.svm import LinearSVC

from mien.analysis.recognize.trained.model import SEQUENCE_STEPS, as_sequence
from mien.analysis.recognize.trained.steps import Step, emissions, forward, log_sum, run, step

STATES = 5
ITERATIONS, PEAK_TURNS = 12, 4
LEAST_SPREAD = 0.15
"""As a share of each value's spread over all classes."""
NEVER = -1e9

Clip = tuple[np.ndarray, np.ndarray]
"""Its frames' times, and their points."""


def fit_sequences(clips: list[Clip], classes: np.ndarray) -> tuple[Step, list[Step]]:
    """The step for each frame, and those for a sequence of what that gives."""
    changes = [points - points[0] for _, points in clips]
    weights = [_peak_detector(changes, classes == each) for each in range(classes.max() + 1)]
    margins = step("affine", weights=np.transpose(weights), bias=np.zeros(len(weights)))
    sequences = flatten(clips, [margins]).reshape(len(clips), SEQUENCE_STEPS, -1)
    floor = LEAST_SPREAD * sequences.std(axis=(0, 1)) + 1e-6
    fitted = [_baum_welch(sequences[classes == each], floor) for each in range(classes.max() + 1)]
    means, spreads, moves = zip(*fitted, strict=True)
    return margins, [
        step("hidden_markov", means=means, spreads=spreads, moves=moves),
        step("softmax"),
    ]


def _peak_detector(changes: list[np.ndarray], own: np.ndarray) -> np.ndarray:
    """An SVM for one class's peak frames, against every frame of the other classes.

    Nobody has marked the peaks, so they are found in turns with the SVM.
    """
    mine = [change for change, is_own in zip(changes, own, strict=True) if is_own]
    others = np.concatenate(
        [change for change, is_own in zip(changes, own, strict=True) if not is_own]
    )
    peaks = np.concatenate(mine)
    for _ in range(PEAK_TURNS):
        labels = np.arange(len(peaks) + len(others)) < len(peaks)
        svm = LinearSVC(C=1, dual=False, class_weight="balanced").fit(
            np.vstack([peaks, others]), labels
        )
        peaks = np.array([change[(change @ svm.coef_[0]).argmax()] for change in mine])
    return np.asarray(svm.coef_[0])


def flatten(clips: list[Clip], steps: list[Step]) -> np.ndarray:
    return np.array([as_sequence(times, run(steps, points), times[0]) for times, points in clips])


def _baum_welch(sequences: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, ...]:
    """A left-to-right model, from a start that cuts each sequence into equal parts.

    A sequence must reach the last state. Else any model would fit a resting face, in its first.
    """
    allowed = np.eye(STATES) + np.eye(STATES, k=1)
    shares = np.eye(STATES)[np.arange(SEQUENCE_STEPS) * STATES // SEQUENCE_STEPS]
    shares, counts = np.broadcast_to(shares, (len(sequences), *shares.shape)), allowed
    for _ in range(ITERATIONS):
        weights = (shares + 1e-9) / (shares + 1e-9).sum(axis=(0, 1))
        means = np.einsum("nts,ntv->sv", weights, sequences)
        variances = np.einsum("nts,ntv->sv", weights, sequences**2) - means**2
        spreads = np.maximum(np.sqrt(variances.clip(0)), floor)
        moves = np.where(allowed, np.log(counts / counts.sum(axis=1, keepdims=True) + 1e-9), NEVER)
        densities = emissions(sequences, means, spreads)
        ahead, behind = forward(densities, moves), np.zeros_like(densities)
        behind[:, -1, :-1] = NEVER
        for time in range(SEQUENCE_STEPS - 2, -1, -1):
            behind[:, time] = log_sum(moves + (densities + behind)[:, time + 1, None])
        ahead -= ahead[:, -1:, -1:].copy()
        shares = np.exp(ahead + behind)
        pairs = ahead[:, :-1, :, None] + moves + (densities + behind)[:, 1:, None]
        counts = np.exp(pairs).sum(axis=(0, 1)) + allowed
    return means, spreads, moves
