"""The commands and their settings. Heavy modules load only once a command needs them."""

import logging
from enum import StrEnum
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from mien.cli.settings import Device, WorkerSettings

app = Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


DeviceOption = Annotated[
    Device,
    Option(
        envvar="MIEN_DEVICE", case_sensitive=False, help="`cuda` fails if the GPU is not in use."
    ),
]
ThreadsOption = Annotated[
    int, Option(envvar="MIEN_THREADS", min=1, max=256, help="CPU threads for the models.")
]
ModelDirOption = Annotated[
    Path | None, Option(envvar="MIEN_MODEL_DIR", help="Load the models from this folder.")
]
LogLevelOption = Annotated[LogLevel, Option(envvar="MIEN_LOG_LEVEL", case_sensitive=False)]


def _print_version(asked: bool) -> None:
    if asked:
        print(version("mien"))
        raise Exit


@app.callback()
def main(
    _: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Mien measures what faces do: action units, expression, head pose and eyes."""


@app.command()
def serve(
    host: Annotated[
        str, Option(envvar="MIEN_HOST", help="Any address but loopback needs API keys.")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(envvar="MIEN_PORT", min=0, max=65535, help="0 picks a free one.")
    ] = 8000,
    redis: Annotated[
        str | None,
        Option(
            envvar="MIEN_REDIS",
            metavar="URL",
            help="Run only the gateway, for workers on this Redis.",
        ),
    ] = None,
    api_keys: Annotated[
        str,
        Option(
            envvar="MIEN_API_KEYS",
            show_default=False,
            help="Comma-separated keys that clients must send.",
        ),
    ] = "",
    device: DeviceOption = Device.AUTO,
    threads: ThreadsOption = 1,
    model_dir: ModelDirOption = None,
    log_level: LogLevelOption = LogLevel.INFO,
) -> None:
    """Run the gateway, with a worker in the same process unless --redis is given."""
    from mien.cli.gateway import run_gateway

    _start_logging(log_level)
    keys = [key for key in map(str.strip, api_keys.split(",")) if key]
    run_gateway(host, port, keys, redis, WorkerSettings(device, threads, model_dir))


@app.command()
def worker(
    redis: Annotated[
        str, Option(envvar="MIEN_REDIS", metavar="URL", help="Such as redis://localhost:6379.")
    ],
    device: DeviceOption = Device.AUTO,
    threads: ThreadsOption = 1,
    model_dir: ModelDirOption = None,
    log_level: LogLevelOption = LogLevel.INFO,
) -> None:
    """Run a worker for the gateways on a Redis."""
    from mien.cli.worker import run_worker

    _start_logging(log_level)
    run_worker(redis, WorkerSettings(device, threads, model_dir))


@app.command()
def score(
    folder: Annotated[Path, Argument(exists=True, file_okay=False, help="The pictures.")],
    labels: Annotated[
        Path,
        Argument(exists=True, dir_okay=False, help="A CSV with the columns file, AU01, AU02, ..."),
    ],
    present_from: Annotated[
        int,
        Option(
            envvar="MIEN_PRESENT_FROM", min=1, max=5, help="The least label that counts as present."
        ),
    ] = 1,
    device: DeviceOption = Device.AUTO,
    threads: ThreadsOption = 1,
    model_dir: ModelDirOption = None,
    log_level: LogLevelOption = LogLevel.WARNING,
) -> None:
    """Score Mien against your own labels. Prints each unit's F1, kappa and ICC as CSV."""
    from mien.cli.score import run_score

    _start_logging(log_level)
    run_score(folder, labels, present_from, WorkerSettings(device, threads, model_dir))


def _start_logging(level: LogLevel) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("mien").setLevel(level.name)
