import os
import shutil

import pytest
from hypothesis import settings

from benchmarks import processes
from mien.analysis.networks import Networks

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("MIEN_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skips are not allowed here: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def needs_redis():
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")


@pytest.fixture(scope="session")
def redis_url(needs_redis):
    with processes.redis_server() as (url, _):
        yield url


@pytest.fixture(scope="session")
def service():
    with processes.gateway() as running:
        yield running
        assert "Traceback" not in running.gateway.log.read_text()


@pytest.fixture(scope="session")
def networks():
    return Networks()


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="session")
def keyed():
    with processes.gateway(
        MIEN_API_KEYS="first-key,second-key", MIEN_ALLOWED_ORIGINS="https://app.example"
    ) as running:
        yield running
        assert "-key" not in running.gateway.log.read_text()
