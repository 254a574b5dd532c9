"""The GPU's way of running the networks, tried on the CPU."""

import numpy as np
import onnx
import onnxruntime
import pytest

from mien.analysis.buckets import Buckets
from mien.analysis.networks import NAMES, PACKAGED, session_options
from tests.analysis.test_tracking import results
from tests.pictures import scene


@pytest.fixture(scope="module")
def as_on_a_gpu(tmp_path_factory):
    folder, runners = tmp_path_factory.mktemp("graphs"), {}
    for name in NAMES:
        options = session_options("cuda", 1)
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folder / name)
        session = onnxruntime.InferenceSession(PACKAGED / f"{name}.onnx", options)
        runners[name] = Buckets(session, "cpu")
    return runners, folder


def test_buckets_give_the_cpus_numbers(networks, as_on_a_gpu):
    runners, _ = as_on_a_gpu
    places = [(90 + 150 * (at % 4), 120 + 230 * (at // 4), 0.9) for at in range(7)]
    pictures = [scene(*places[:count]) for count in (7, 5, 3, 3, 1)]

    def run(call):
        return [each.astype(float) for each in runners[call.network](call.inputs)]

    def numbers(run):
        faces = [
            f
            for r in results(run, pictures)
            for f in sorted(
                r["faces"], key=lambda f: f["box"]["x"] // 150 + f["box"]["y"] // 230 * 4
            )
        ]
        levels = [[unit["intensity"] for unit in face["action_units"].values()] for face in faces]
        return np.array(levels), np.array([list(face["pose"].values())[:3] for face in faces])

    (levels, angles), (cpu_levels, cpu_angles) = numbers(run), numbers(networks.run)
    assert len(levels) == 19
    assert levels == pytest.approx(cpu_levels, abs=0.051)
    assert angles == pytest.approx(cpu_angles, abs=0.2)


def test_no_weights_are_left_to_dequantise_in_each_run(as_on_a_gpu):
    graph = onnx.load(as_on_a_gpu[1] / "expression").graph
    constants = {each.name for each in graph.initializer}
    assert not [
        n for n in graph.node if n.op_type == "DequantizeLinear" and n.input[0] in constants
    ]
