"""Installs as users make them, outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from benchmarks import processes
from benchmarks.client import exported, faces, run_job, zipped
from tests.pictures import JPEG, blinking_mp4, labelled_faces

ROOT = Path(__file__).parents[2]

pytestmark = [
    pytest.mark.skipif(
        not (os.environ.get("MIEN_TEST_INSTALLS") and shutil.which("strace")),
        reason="slow, and needs strace and a package index: set MIEN_TEST_INSTALLS=1",
    ),
    pytest.mark.timeout(600),
]


def run(*command):
    subprocess.run(command, check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_serves_without_touching_the_network(tmp_path, source):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pip = (tmp_path / "venv/bin/pip", "--quiet")
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", package)
    trace = tmp_path / "trace"
    watched = (
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto,sendmmsg,bind",
        "-o",
        str(trace),
    )
    with processes.gateway(program=(*watched, str(tmp_path / "venv/bin/mien"))) as service:
        (server,) = psutil.Process(service.gateway.handle.pid).children()
        try:
            assert faces(service, JPEG)[0]["emotion"]["label"] == "happiness"
            for path in ("/v1/info", "/", "/web/mien.js", "/web/theme.css"):
                assert service.http.get(path).status_code == 200
            assert "Blink" in exported(service, run_job(service, blinking_mp4()), "html")
            assert (
                run_job(service, zipped(labelled_faces(4)), "recognizers")["report"]["accuracy"]
                == 1
            )
        finally:
            server.terminate()
        service.gateway.handle.wait()
    assert re.findall(r"(\w+)\(.*AF_INET", trace.read_text()) == ["bind"]
