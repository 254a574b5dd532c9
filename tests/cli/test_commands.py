import shutil
import signal
import socket
import subprocess

import onnxruntime
import pytest

from benchmarks import processes
from benchmarks.client import faces
from mien.analysis.networks import CUDA, PACKAGED
from tests.pictures import JPEG


def failure(*arguments, **settings):
    command = [*processes.MIEN, *arguments]
    run = subprocess.run(
        command, env=processes.environment(**settings), capture_output=True, text=True, timeout=60
    )
    assert run.returncode != 0
    assert "Traceback" not in run.stderr
    return run.stderr


def test_auto_logs_the_device_that_it_chose(service):
    device = service.http.get("/v1/info").json()["device"]
    assert f"Models run on {device}" in service.gateway.log.read_text()


@pytest.mark.parametrize(
    "command", [["serve", "--port", "0"], ["worker", "--redis", "unix:///unused"]]
)
def test_cuda_fails_loudly_when_no_gpu_is_in_use(command):
    message = failure(*command, "--device", "cuda", CUDA_VISIBLE_DEVICES="-1")
    assert "make gpu" in message
    assert CUDA in onnxruntime.get_available_providers() or "no CUDA provider" in message


def test_a_taken_port_names_the_way_out():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in failure("serve", MIEN_PORT=str(taken.getsockname()[1]))


def test_other_addresses_need_keys():
    assert "MIEN_API_KEYS" in failure("serve", "--host", "0.0.0.0", "--port", "0")


def test_a_bad_redis_url_is_refused_without_being_quoted():
    message = failure("worker", "--redis", "user:hunter2@localhost")
    assert "redis://" in message
    assert "hunter2" not in message


def test_the_model_folder_can_be_overridden(tmp_path):
    folder = shutil.copytree(PACKAGED, tmp_path / "models")
    with processes.gateway(MIEN_MODEL_DIR=str(folder)) as service:
        assert faces(service, JPEG)
    (folder / "mesh.onnx").write_bytes(b"not a model")
    assert "mesh.onnx is not a usable" in failure(
        "serve", "--port", "0", MIEN_MODEL_DIR=str(folder)
    )
    (folder / "mesh.onnx").unlink()
    assert "MIEN_MODEL_DIR" in failure("serve", "--port", "0", MIEN_MODEL_DIR=str(folder))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_server_quietly(stop):
    with processes.gateway() as service:
        assert faces(service, JPEG)
        service.gateway.handle.send_signal(stop)
        service.gateway.handle.wait()
        assert "Traceback" not in service.gateway.log.read_text()
