"""POST /v1/analyze: how a file and its options may be sent, and what is refused."""

import http.client
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks.client import encode
from mien.protocol.errors import Problem
from mien.protocol.limits import MAX_IMAGE_BYTES
from tests.pictures import JPEG, PORTRAIT, scene_jpeg


def refusal(response):
    assert response.headers["content-type"] == "application/problem+json"
    problem = Problem.model_validate_json(response.content)
    assert problem.status == response.status_code
    return problem


@pytest.mark.parametrize(
    "sent",
    [
        {"content": JPEG, "headers": {"content-type": "application/x-www-form-urlencoded"}},
        {"content": JPEG, "headers": {"content-type": "application/json"}},
        {"content": JPEG, "headers": {"content-type": "multipart/form-data"}},
        {"content": JPEG, "headers": {"content-type": "multipart/form-data; boundary=unused"}},
        {"content": [JPEG[:100], JPEG[100:]]},
        {"files": {"file": ("../é.png", JPEG, "text/plain")}},
        {"files": {"file": (None, JPEG)}},
        {"files": {"file": JPEG}, "data": {"options": ""}},
        {"files": {"file": JPEG, "options": ("o.json", b"\xef\xbb\xbf{}\r\n")}},
    ],
    ids=range(9),
)
def test_every_way_of_sending_a_file_gives_the_same_result(service, sent):
    plain = service.http.post("/v1/analyze", content=JPEG).json()
    assert plain["faces"]
    assert service.http.post("/v1/analyze", **sent).json() == plain


def test_options_combine_from_the_query_and_the_field(service):
    picture = scene_jpeg((150, 200, 1), (450, 200, 1))
    response = service.http.post(
        "/v1/analyze?max_faces=1",
        files={"file": picture},
        data={"options": '{"include": "landmarks"}'},
    )
    (face,) = response.json()["faces"]
    assert "landmarks" in face


@pytest.mark.parametrize(
    ("query", "sent", "status", "code", "named"),
    [
        ("", {"content": b""}, 400, "empty_image", "empty"),
        ("", {"files": {"file": b""}}, 400, "empty_image", "empty"),
        ("", {"content": b"photo.jpg"}, 415, "unsupported_image", "--data-binary"),
        ("", {"content": encode(PORTRAIT, "PPM")}, 415, "unsupported_image", "JPEG"),
        ("", {"content": JPEG[: len(JPEG) // 2]}, 422, "damaged_image", "cut off"),
        ("", {"content": JPEG[:40]}, 422, "damaged_image", "cut off"),
        ("", {"content": encode(Image.new("1", (11_000, 10_001)))}, 413, "too_many_pixels", "110"),
        ("", {"content": encode(Image.new("1", (40_000, 2)))}, 413, "too_many_pixels", "32000"),
        ("", {"files": {"image": JPEG}}, 400, "invalid_multipart", "'image'"),
        ("", {"files": [("file", JPEG)] * 2}, 400, "invalid_multipart", "repeated"),
        ("", {"files": {"options": b"{}"}}, 400, "invalid_multipart", "no field 'file'"),
        ("maxfaces=2", {"content": JPEG}, 422, "invalid_options", "'maxfaces'"),
        ("max_faces=0", {"content": JPEG}, 422, "invalid_options", "max_faces"),
        ("max_faces=1&max_faces=2", {"content": JPEG}, 422, "invalid_options", "two different"),
        ("fov=nan", {"content": JPEG}, 422, "invalid_options", "fov"),
        ("include=landmarks,mesh", {"content": JPEG}, 422, "invalid_options", "'landmarks'"),
        ("", {"files": {"file": JPEG, "options": b"{"}}, 422, "invalid_options", "JSON"),
        ("", {"files": {"file": JPEG, "options": b'{"a": 1}'}}, 422, "invalid_options", "'a'"),
        (
            "fov=50",
            {"files": {"file": JPEG, "options": b'{"fov": 9}'}},
            422,
            "invalid_options",
            "'fov'",
        ),
    ],
    ids=range(19),
)
def test_bad_input_gets_a_problem_that_names_the_cause(service, query, sent, status, code, named):
    problem = refusal(service.http.post(f"/v1/analyze?{query}", **sent))
    assert (problem.status, problem.code) == (status, code)
    assert named in problem.detail


def test_an_oversized_body_is_refused_before_it_is_sent(service):
    connection = http.client.HTTPConnection(service.url.removeprefix("http://"), timeout=30)
    connection.request("POST", "/v1/analyze", headers={"content-length": str(10**10)})
    assert json.load(connection.getresponse())["code"] == "too_many_bytes"
    connection.close()


@pytest.mark.parametrize("extra", [1, 2**20])
def test_an_oversized_body_of_unstated_length_is_refused(service, extra):
    response = service.http.post(
        "/v1/analyze", content=iter([bytes(MAX_IMAGE_BYTES), bytes(extra)])
    )
    assert refusal(response).code == "too_many_bytes"


@given(cut=st.integers(1, 200), noise=st.binary(max_size=8))
def test_a_broken_multipart_body_is_a_client_error(service, cut, noise):
    body = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n' + JPEG
    headers = {"content-type": "multipart/form-data; boundary=b"}
    response = service.http.post("/v1/analyze", content=body[:cut] + noise, headers=headers)
    assert 400 <= refusal(response).status < 500


def test_wrong_routes_get_problems_too(service):
    assert refusal(service.http.get("/v1/analyse")).code == "not_found"
    wrong_method = service.http.get("/v1/analyze")
    assert refusal(wrong_method).code == "method_not_allowed"
    assert wrong_method.headers["allow"] == "POST"
