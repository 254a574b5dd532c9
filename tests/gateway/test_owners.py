"""What one key makes, tokens for pages, allowed origins, and the switch for emotion."""

import json
import subprocess
import time

import pytest

from benchmarks import processes
from benchmarks.client import events_of, exported, job_results, run_job, socket_to, stream, zipped
from mien.protocol.facs import EMOTIONS
from tests.pictures import JPEG, blinking_mp4, labelled_faces

OTHER = {"Authorization": "Bearer second-key"}


def test_what_one_key_makes_does_not_exist_for_another(keyed):
    name = run_job(keyed, zipped(labelled_faces(4)), "recognizers")["recognizer"]
    for path in (
        f"jobs/{name}",
        f"jobs/{name}/result",
        f"recognizers/{name}",
        f"recognizers/{name}/file",
    ):
        assert keyed.http.get(f"/v1/{path}", headers=OTHER).status_code == 404
    for kind in ("jobs", "recognizers"):
        assert keyed.http.delete(f"/v1/{kind}/{name}", headers=OTHER).status_code == 404
        assert keyed.http.get(f"/v1/{kind}", headers=OTHER).json()[kind] == []
        assert name in [each["id"] for each in keyed.http.get(f"/v1/{kind}").json()[kind]]
    applied = keyed.http.post(f"/v1/analyze?recognizers={name}", content=JPEG, headers=OTHER)
    assert applied.json()["code"] == "unknown_recognizer"


def test_every_route_but_the_probes_needs_a_key(keyed):
    for path, methods in keyed.http.get("/openapi.json").json()["paths"].items():
        for method in methods:
            status = keyed.http.request(method, path, headers={"Authorization": ""}).status_code
            assert status == (200 if path in ("/healthz", "/readyz") else 401)


def test_a_token_starts_streams_for_a_while_and_opens_nothing_else(keyed):
    token = keyed.http.post("/v1/tokens?seconds=1").json()["token"]
    assert stream(keyed, [JPEG], key=token)[0]["faces"]
    assert (
        keyed.http.post("/v1/tokens", headers={"Authorization": f"Bearer {token}"}).status_code
        == 401
    )
    with pytest.raises(RuntimeError, match="missing or wrong"):
        stream(keyed, [], key=f"9{token}")
    time.sleep(1.05)
    with pytest.raises(RuntimeError, match="expired"):
        stream(keyed, [], key=token)


@pytest.mark.parametrize(
    ("origin", "allowed"), [("https://app.example", True), ("https://else.example", False)]
)
def test_only_listed_origins_may_call_from_a_page(keyed, origin, allowed):
    asking = {
        "Origin": origin,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    assert (
        "access-control-allow-origin" in keyed.http.options("/v1/analyze", headers=asking).headers
    ) == allowed
    with socket_to(keyed, origin=origin) as socket:
        socket.send('{"type": "start", "key": "first-key"}')
        assert json.loads(socket.recv()).get("code") == (None if allowed else "foreign_origin")


def test_any_origin_needs_keys():
    command = [*processes.MIEN, "serve", "--port", "0", "--allowed-origins", "*"]
    assert (
        "MIEN_API_KEYS"
        in subprocess.run(command, capture_output=True, text=True, timeout=30).stderr
    )


def test_one_switch_turns_emotion_off_everywhere(tmp_path):
    with processes.gateway(MIEN_DATA_DIR=str(tmp_path)) as before:
        earlier = run_job(before, blinking_mp4())
    with processes.gateway(MIEN_DATA_DIR=str(tmp_path), MIEN_EMOTION="off") as service:
        still, streamed = (
            service.http.post("/v1/analyze", content=JPEG),
            stream(service, [JPEG] * 20),
        )
        assert still.json()["faces"][0]["quality"]["issues"] == ["emotion_disabled"]
        assert still.json()["faces"][0]["action_units"]["AU12"]["present"]
        texts = [still.text, json.dumps(streamed), service.http.get("/v1/info").text]
        texts.append(service.http.post("/v1/baselines", content=JPEG).text)
        jobs = [earlier, run_job(service, blinking_mp4())]
        for job in jobs:
            texts += [
                service.http.get(f"/v1/jobs/{job['id']}").text,
                exported(service, job, "html").partition("</style>")[2],
            ]
            texts += [
                exported(service, job, kind).partition("provenance")[2]
                for kind in ("jsonl", "csv", "events", "eaf")
            ]
        assert [name for name in EMOTIONS if name in "".join(texts)] == []
        assert events_of(job_results(service, jobs[0])) == events_of(job_results(service, jobs[1]))
