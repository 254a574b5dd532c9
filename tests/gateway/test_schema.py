"""Schemathesis against the OpenAPI document of a real gateway."""

import subprocess
import sys
from pathlib import Path

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,"
CHECKS += "response_schema_conformance"


def test_no_request_gets_a_server_error_or_an_undocumented_answer(service, tmp_path):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json"]
    command += [
        "--checks",
        CHECKS,
        "--seed",
        "1",
        "--max-examples",
        "25",
        "--request-timeout",
        "40",
    ]
    command += ["--phases", "coverage,fuzzing", "--suppress-health-check", "all"]
    run = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, env={"no_proxy": "*"}
    )
    assert run.returncode == 0, run.stdout[-6000:]
