"""The converted models against MediaPipe itself, on the same crops."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from mien.analysis.acquire import detect
from mien.analysis.acquire.regions import Region, crop
from mien.analysis.steps import Call
from tests.pictures import ASTRONAUT

VIEWS = [Region(225, 123, 165, 0), Region(215, 130, 190, 0.3), Region(232, 115, 150, -0.2)]
CROPS = {
    name: np.stack([crop(np.asarray(ASTRONAUT), v._replace(side=v.side * zoom), px) for v in VIEWS])
    for name, px, zoom in [
        ("detector_near", 128, 1.5),
        ("detector_far", 192, 2.5),
        ("mesh", 192, 1),
    ]
}


@pytest.fixture(scope="module")
def mediapipe(tmp_path_factory):
    if not (python := os.environ.get("MIEN_TEST_MEDIAPIPE")):
        pytest.skip("set MIEN_TEST_MEDIAPIPE to a Python that has mediapipe 0.10.21")
    path = tmp_path_factory.mktemp("parity") / "crops.npz"
    np.savez(path, **CROPS)
    script = Path(__file__).with_name("run_mediapipe.py")
    return json.loads(subprocess.check_output([python, script, path]))


def test_all_478_landmarks_match(networks, mediapipe):
    points, _ = networks.run(Call("mesh", (CROPS["mesh"],)))
    assert np.abs(points - np.array(mediapipe["mesh"]) * 192).max() < 0.005


@pytest.mark.parametrize("name", detect.GRIDS)
def test_detections_match(networks, mediapipe, name):
    side = CROPS[name].shape[1]
    outputs = zip(*networks.run(Call(name, (CROPS[name],))), mediapipe[name], strict=True)
    for offsets, logits, (score, *box) in outputs:
        candidates = detect._decode(
            offsets, logits, detect._anchors(side, side, name), np.eye(2, 3)
        )
        best = detect._merge(candidates[candidates[:, 5] >= 0.5])[0]
        assert best.score == pytest.approx(score, abs=1e-4)
        assert best.region[:3] == pytest.approx(np.array(box) * side, abs=0.01)
