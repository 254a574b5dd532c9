"""The deployment files. There may be no Docker engine, so their commands run as plain processes."""

import json
import re
import shlex
import shutil
import ssl
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import httpx
import pytest
import redis
import yaml
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from benchmarks import processes
from tests.conftest import program
from tests.pictures import JPEG

ROOT = Path(__file__).parents[2]


@pytest.fixture
def checkout(tmp_path):
    for name in ("Makefile", "Dockerfile", "docker-compose.yml"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    return tmp_path


def compose(checkout, *files):
    command = [
        program("docker-compose"),
        *(f"--file={file}" for file in files),
        "config",
        "--format=json",
    ]
    return subprocess.run(
        command, cwd=checkout, env=processes.environment(), capture_output=True, text=True
    )


def secrets(checkout):
    subprocess.run(["make", "--silent", ".env"], cwd=checkout, check=True, capture_output=True)
    return dict(line.split("=") for line in (checkout / ".env").read_text().split())


def test_there_is_no_default_secret(checkout):
    assert "make up" in compose(checkout).stderr
    first = secrets(checkout)
    assert (secrets(checkout), (checkout / ".env").stat().st_mode & 0o077) == (first, 0)
    (checkout / ".env").unlink()
    values = [*first.values(), *secrets(checkout).values()]
    assert len({value for value in values if len(value) == 48}) == 4


def test_both_targets_are_in_the_dockerfile_and_workers_can_be_scaled(checkout):
    secrets(checkout)
    for files, target in (((), "cpu"), (("docker-compose.yml", "deploy/compose.gpu.yml"), "gpu")):
        services = json.loads(compose(checkout, *files).stdout)["services"]
        assert services["worker"]["build"]["target"] == target
        assert f"FROM base AS {target}" in (ROOT / "Dockerfile").read_text()
        assert not {"ports", "container_name"} & {*services["worker"], *services["redis"]}
    assert re.search(r"AS base\n(.+\n)*USER [1-9]", (ROOT / "Dockerfile").read_text())


def test_the_composed_commands_serve(checkout, needs_redis):
    key = secrets(checkout)["MIEN_API_KEYS"]
    ports = {usual: str(processes.free_port()) for usual in ("6379", "8000", "9100")}
    moves = {
        **ports,
        "@redis:": "@127.0.0.1:",
        "0.0.0.0": "127.0.0.1",
        '"/data"': f'"{checkout}/data"',
        "$$": "$",
        "--save": "--bind 127.0.0.1 --save",
    }
    moved = re.sub(
        "|".join(rf"\b{old}\b" if old in ports else re.escape(old) for old in moves),
        lambda found: moves[found[0]],
        compose(checkout).stdout,
    )
    services, dockerfile = json.loads(moved)["services"], (ROOT / "Dockerfile").read_text()
    in_image = dict(
        pair.split("=")
        for pair in shlex.split(re.search("^ENV PATH=\\S+ (.*)", dockerfile, re.M)[1])
    )
    with ExitStack() as stack:
        running = {}
        for name in ("redis", "worker", "gateway"):
            service = services[name]
            command, settings = (
                [*processes.MIEN * (name != "redis"), *service["command"]],
                in_image | service["environment"],
            )
            running[name] = stack.enter_context(processes.process(*command, **settings))
            kind, *check = service["healthcheck"]["test"]
            check = ["sh", "-c", *check] if kind == "CMD-SHELL" else [sys.executable, *check[1:]]
            environment = processes.environment(no_proxy="*", **settings)
            probe = partial(subprocess.run, check, env=environment, capture_output=True)
            processes.wait_for(
                lambda probe=probe: not probe().returncode,
                name,
            )

        url, headers = (
            f"http://127.0.0.1:{ports['8000']}",
            {"Authorization": f"Bearer {key}", "X-Request-ID": "mine"},
        )
        http = stack.enter_context(httpx.Client(base_url=url, trust_env=False))
        assert http.post("/v1/analyze", content=JPEG).status_code == 401
        assert http.post("/v1/analyze", content=JPEG, headers=headers).json()["faces"]
        with (
            redis.Redis.from_url(f"redis://127.0.0.1:{ports['6379']}") as stranger,
            pytest.raises(redis.RedisError),
        ):
            stranger.ping()
        with redis.Redis.from_url(services["worker"]["environment"]["MIEN_REDIS"]) as store:
            assert store.config_get("save", "appendonly") == {"save": "", "appendonly": "no"}

        served = {}
        for text in (
            http.get("/metrics", headers=headers).text,
            http.get(f"http://127.0.0.1:{ports['9100']}/metrics").text,
        ):
            for family in text_string_to_metric_families(text):
                served |= {(s.name, *s.labels.values()): s.value for s in family.samples if s.value}
        assert (
            served["mien_frames_total", "analysed"]
            == served["mien_stage_seconds_count", "decode"]
            == 1
        )
        known = http.get("/metrics", headers=headers).text
        asked = re.findall(r"mien_\w+", (ROOT / "deploy/grafana.json").read_text())
        assert [name for name in asked if name not in known] == []

        logs = "".join(running[name].log.read_text() for name in ("gateway", "worker"))
        lines = list(map(json.loads, logs.splitlines()))
        assert [line["status"] for line in lines if line["request_id"] == "mine"] == [200]
        assert [secret for secret in secrets(checkout).values() if secret in logs] == []


def test_kubernetes_runs_what_compose_runs():
    composed = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    documents = [
        each
        for path in (ROOT / "deploy/kubernetes/base").glob("*.yaml")
        for each in yaml.safe_load_all(path.read_text())
    ]
    pods = [
        each["spec"]["template"]["spec"]["containers"][0]
        for each in documents
        if each["kind"] == "Deployment"
    ]
    assert {pod["name"]: pod.get("args") or pod["command"] for pod in pods} == {
        name: [word.replace("$$", "$") for word in service["command"]]
        for name, service in composed.items()
    }
    for pod in pods:
        assert {each["name"] for each in pod["env"]} - {"REDIS_PASSWORD"} <= composed[pod["name"]][
            "environment"
        ].keys()


@pytest.fixture
def certificate(tmp_path):
    request = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext "
        "subjectAltName=IP:127.0.0.1 -keyout key.pem -out fullchain.pem"
    )
    subprocess.run(
        [program("openssl"), *request.split()], cwd=tmp_path, check=True, capture_output=True
    )
    return tmp_path / "fullchain.pem"


def test_the_proxy_carries_requests_and_streams_over_tls(service, certificate, tmp_path):
    port = processes.free_port()
    site = (ROOT / "deploy/nginx.conf").read_text().replace("/etc/ssl/mien", str(tmp_path))
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace(
        ":8000", f":{service.port}"
    )
    temporary = "".join(
        f"{kind}_temp_path {tmp_path}/spool;"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http "
        f"{{ access_log off; {temporary} {site} }}"
    )
    trust = ssl.create_default_context(cafile=certificate)
    with (
        processes.process(program("nginx"), "-e", "stderr", "-c", str(tmp_path / "nginx.conf")),
        httpx.Client(verify=trust, trust_env=False) as http,
    ):
        processes.wait_for((tmp_path / "pid").exists, "nginx")
        assert http.post(
            f"https://127.0.0.1:{port}/v1/analyze", content=JPEG + bytes(3_000_000)
        ).json()["faces"]
        with connect(f"wss://127.0.0.1:{port}/v1/stream", ssl=trust, proxy=None) as socket:
            socket.send('{"type": "start"}')
            assert json.loads(socket.recv())["type"] == "ready"


@pytest.mark.parametrize("server", ["redis-server", "valkey-server"])
def test_redis_and_valkey_over_tls(server, certificate):
    port, key = processes.free_port(), certificate.with_name("key.pem")
    settings = (
        f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no --tls-cert-file "
        f"{certificate} --tls-key-file {key}"
    )
    url = f"rediss://127.0.0.1:{port}?ssl_ca_certs={certificate}"
    with (
        processes.process(program(server), *settings.split(), "--save", ""),
        processes.process(*processes.MIEN, "worker", "--redis", url),
        processes.gateway("--redis", url) as service,
    ):
        service.wait_for_workers(1)
        assert service.http.post("/v1/analyze", content=JPEG).json()["faces"]
