"""Finding out whether an input kills workers, at the cost of a spare process."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct, msgpack
from msgspec.structs import replace

from mien.analysis.networks import Networks
from mien.analysis.steps import run_alone
from mien.protocol.mail import Asked, Feed, Open
from mien.worker.apart import Report
from mien.worker.kit import Kit

WORK = f"{__name__}:attempt"
LIMIT_S = 60


class Trial(Struct):
    model_dir: str
    opening: Open
    feeds: list[Feed]


def attempt(data: bytes, report: Report) -> bytes:
    """Reports the number of each input before it tries it."""
    from mien.worker.sessions import TASKS

    trial = msgpack.decode(data, type=Trial)
    networks, setup = Networks(Path(trial.model_dir)), trial.opening.setup
    task = TASKS[setup.kind](setup, trial.opening.state, Kit(), print)
    for feed in trial.feeds:
        report(feed.number)
        with suppress(Exception):  # A worker survives those.
            run_alone(networks.run, task.take(replace(feed, asked=Asked(feed.asked.options))))
    return b""
