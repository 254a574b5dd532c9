"""Running a function in a process of its own, where it can neither stall nor kill the worker."""

import importlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

from mien.analysis.steps import Pause, Steps

LENGTH_BYTES = 8
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")

Report = Callable[[float], None]
"""Takes the progress, from 0 to 1."""
Work = Callable[[bytes, Report], bytes]


def run_apart(work: str, data: bytes, report: Report, limit_s: float) -> Steps[bytes | None]:
    """What `work`, a `module:function`, returns. None if its process died or ran out of time."""
    command, pipe = [sys.executable, "-P", "-m", __name__, work], subprocess.PIPE
    child = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, env=ONE_THREAD | os.environ, start_new_session=True
    )
    result, timer = Future[bytes | None](), threading.Timer(limit_s, child.kill)
    timer.daemon = True
    timer.start()
    threading.Thread(
        target=lambda: result.set_result(_talk(child, data, report)), daemon=True
    ).start()
    try:
        yield Pause(result)
    finally:
        timer.cancel()
        child.kill()
    return result.result()


def _talk(child: subprocess.Popen[bytes], data: bytes, report: Report) -> bytes | None:
    assert child.stdin is not None
    assert child.stdout is not None
    with suppress(OSError), child:
        child.stdin.write(len(data).to_bytes(LENGTH_BYTES))
        child.stdin.write(data)
        child.stdin.flush()
        while line := child.stdout.readline().strip():
            report(float(line))
        output = child.stdout.read()
        return output if child.wait() == 0 else None
    return None


def _serve(name: str) -> None:
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # So that no library's printing gets into the answer.
    data = sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(LENGTH_BYTES)))
    # The pipe closes when the worker dies, however it does.
    threading.Thread(target=lambda: os.read(0, 1) or os._exit(1), daemon=True).start()

    def report(progress: float) -> None:
        output.write(b"%f\n" % progress)
        output.flush()

    module, function = name.split(":")
    work: Work = getattr(importlib.import_module(module), function)
    answer = work(data, report)
    output.write(b"\n" + answer)
    output.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
