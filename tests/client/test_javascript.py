"""The JavaScript client in Node. tests/web has it in a browser."""

import json
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks import processes
from benchmarks.client import stream
from tests.conftest import program
from tests.pictures import JPEG, blinking_mp4

MODULE = (Path(__file__).parents[2] / "clients/js/mien.js").as_uri()
PRELUDE = f"""
import {{ readFileSync }} from "node:fs";
import {{ Mien }} from "{MODULE}";
const url = process.argv[1], photo = readFileSync("photo.jpg");
const print = (x) => console.log(JSON.stringify(x));
"""


@contextmanager
def node(script, service, folder):
    (folder / "photo.jpg").write_bytes(JPEG)
    flags = ["--no-warnings", "--experimental-websocket", "--input-type=module"]
    command = [program("node"), *flags, "-e", PRELUDE + script, service.url]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as running:
        yield map(json.loads, running.stdout)
    assert running.returncode == 0


def test_pictures_jobs_tokens_and_errors(keyed, tmp_path):
    (tmp_path / "clip.mp4").write_bytes(blinking_mp4())
    script = """
    const mien = new Mien({ url, key: "first-key" });
    print((await mien.analyze(photo, { baseline: await mien.baseline(photo) })).faces[0].baseline);
    const job = await mien.wait(await mien.submit(readFileSync("clip.mp4"), { name: "a.mp4" }));
    let blinks = 0;
    for await (const { events } of mien.results(job))
      blinks += events.filter((e) => e.kind === "blink").length;
    print([job.name, blinks, (await (await mien.download(job, "events")).text()).slice(0, 9)]);
    await mien.delete(job);
    print(await mien.job(job).catch((error) => error.code));
    const page = new Mien({ url, token: () => mien.createToken() });
    for await (const { index } of page.stream([photo])) print(index);
    try { for await (const _ of new Mien({ url }).stream([photo])); }
    catch (error) { print(error.code); }
    """
    with node(script, keyed, tmp_path) as printed:
        assert list(printed) == [True, ["a.mp4", 2, "file,face"], "not_found", 0, "unauthorized"]


def test_a_stream_resumes_when_its_gateway_is_replaced(service, needs_redis, tmp_path):
    script = """
    const stream = new Mien({ url }).stream(frames(), { fps: 30 });
    function* frames() {
      for (let at = 0; at < 300; at++) {
        if (at === 10) stream.setOptions({ max_faces: 0 });
        if (at === 90) stream.setOptions({ mirrored: true });
        yield photo;
      }
    }
    stream.setOptions({ fov: 70 });
    for await (const result of stream) {
      print(result);
      if (result.index === 20) await new Promise((resolve) => setTimeout(resolve, 1100));
    }
    print(stream.summary);
    """
    with ExitStack() as stack:
        cluster = stack.enter_context(processes.cluster(workers=1))
        printed = stack.enter_context(node(script, cluster, tmp_path))
        results = [next(printed) for _ in range(100)]
        cluster.gateway.kill()
        stack.enter_context(processes.gateway("--redis", cluster.redis_url, "--port", cluster.port))
        inputs = [*[JPEG] * 90, {"type": "options", "options": {"mirrored": True}}, *[JPEG] * 210]
        assert [*results, *printed] == stream(service, inputs, options={"fov": 70})


def test_a_live_stream_leaves_a_silent_gateway(tmp_path):
    script = """
    const onStatus = (status) => status === "connected" || (print(status), process.exit());
    const stream = new Mien({ url }).stream(Array(9999).fill(photo), { mode: "live", onStatus });
    for await (const { index } of stream) if (!index) print(index);
    """
    with processes.gateway() as service, node(script, service, tmp_path) as printed:
        next(printed)
        service.gateway.handle.send_signal(signal.SIGSTOP)
        assert list(printed) == ["reconnecting"]
