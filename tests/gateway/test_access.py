import json

import pytest

from benchmarks import processes
from benchmarks.client import socket_to, stream
from tests.pictures import JPEG


@pytest.fixture(scope="module")
def keyed():
    with processes.gateway(
        "--log-level", "debug", MIEN_API_KEYS="first-key, second-key,"
    ) as service:
        yield service
        assert "-key" not in service.gateway.log.read_text()


def first_reply(service, start, **options):
    with socket_to(service, **options) as socket:
        socket.send(json.dumps({"type": "start", **start}))
        return json.loads(socket.recv())


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ("Bearer first-key", 200),
        ("bearer second-key", 200),
        ("Bearer first", 401),
        ("Bearer", 401),
        ("Basic first-key", 401),
    ],
)
def test_http_needs_one_of_the_keys(keyed, header, status):
    headers = {"authorization": header}
    assert keyed.http.post("/v1/analyze", content=JPEG, headers=headers).status_code == status
    assert keyed.http.get("/v1/info", headers=headers).status_code == status


def test_probes_need_no_key(keyed):
    assert [keyed.http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_a_stream_takes_its_key_in_start_or_in_the_header(keyed):
    assert stream(keyed, [JPEG], key="second-key")[0]["faces"]
    assert (
        first_reply(keyed, {}, additional_headers={"Authorization": "Bearer first-key"})["type"]
        == "ready"
    )
    for start in ({}, {"key": ""}, {"key": "é"}):
        assert first_reply(keyed, start)["code"] == "unauthorized"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://localhost:3000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"origin": "https://example.org"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost.example.org"}, 403),
        ({"host": "["}, 403),
    ],
)
def test_without_keys_a_foreign_page_is_refused(service, headers, status):
    assert service.http.post("/v1/analyze", content=JPEG, headers=headers).status_code == status


def test_without_keys_a_foreign_page_cannot_stream(service):
    assert first_reply(service, {}, origin="https://example.org")["code"] == "foreign_origin"
