"""The commands and their settings. Heavy modules load only once a command needs them."""

import os
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_data_path
from typer import Argument, Exit, Option, Typer

from mien.cli.logs import start_logging
from mien.cli.settings import (
    Device,
    DeviceOption,
    EmotionOption,
    KeyOption,
    LogFormat,
    LogFormatOption,
    LogLevel,
    LogLevelOption,
    MirroredOption,
    ModelDirOption,
    OverwriteOption,
    ServerOption,
    Target,
    ThreadsOption,
    WorkerSettings,
)
from mien.protocol.limits import Capacity

app = Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
USUAL = Capacity()


def _setting(name: str, text: str, **more: Any) -> Any:
    return Option(envvar=f"MIEN_{name}", help=text, **more)


def _limit(name: str, text: str, least: float = 1) -> Any:
    return _setting(name, text, min=least, rich_help_panel="Limits")


def _listed(text: str) -> list[str]:
    return [item for item in map(str.strip, text.split(",")) if item]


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
    # Its matrices are tiny, and a pool of spinning threads would cost memory and a core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@app.command()
def serve(
    host: Annotated[
        str, _setting("HOST", "Any address but loopback needs API keys.")
    ] = "127.0.0.1",
    port: Annotated[int, _setting("PORT", "0 picks a free one.", min=0, max=65535)] = 8000,
    redis: Annotated[
        str | None,
        _setting("REDIS", "Run only the gateway, for workers on this Redis.", metavar="URL"),
    ] = None,
    api_keys: Annotated[
        str,
        _setting("API_KEYS", "Comma-separated keys that clients must send.", show_default=False),
    ] = "",
    allowed_origins: Annotated[
        str,
        _setting(
            "ALLOWED_ORIGINS",
            "Comma-separated origins of pages that may call it.",
            show_default=False,
        ),
    ] = "",
    data_dir: Annotated[
        Path,
        _setting("DATA_DIR", "For jobs and recognizers. Gateways may share it.", file_okay=False),
    ] = user_data_path("mien", appauthor=False),  # noqa: B008
    emotion: EmotionOption = True,
    max_streams: Annotated[int, _limit("MAX_STREAMS", "Open at once.")] = USUAL.max_streams,
    max_requests: Annotated[int, _limit("MAX_REQUESTS", "Transfers at once.")] = USUAL.max_requests,
    max_jobs: Annotated[int, _limit("MAX_JOBS", "Queued or running.")] = USUAL.max_jobs,
    max_video_bytes: Annotated[
        int, _limit("MAX_VIDEO_BYTES", "Of a job's upload.")
    ] = USUAL.max_video_bytes,
    idle_seconds: Annotated[
        float, _limit("IDLE_SECONDS", "A client may send or read nothing this long.", 0.1)
    ] = USUAL.idle_seconds,
    keep_hours: Annotated[
        float,
        _setting("KEEP_HOURS", "Results are deleted this long after their job.", min=1e-4, max=1e6),
    ] = USUAL.keep_hours,
    device: DeviceOption = Device.AUTO,
    threads: ThreadsOption = 1,
    model_dir: ModelDirOption = None,
    log_level: LogLevelOption = LogLevel.INFO,
    log_format: LogFormatOption = LogFormat.TEXT,
) -> None:
    """Run the gateway, with a worker in the same process unless --redis is given."""
    from mien.cli.gateway import GatewaySettings, run_gateway

    start_logging(log_level, log_format)
    capacity = Capacity(
        max_streams=max_streams,
        max_requests=max_requests,
        max_jobs=max_jobs,
        max_video_bytes=max_video_bytes,
        idle_seconds=idle_seconds,
        keep_hours=keep_hours,
    )
    settings = GatewaySettings(
        data_dir.expanduser(), _listed(api_keys), _listed(allowed_origins), capacity, emotion
    )
    run_gateway(host, port, redis, settings, WorkerSettings(device, threads, model_dir))


@app.command()
def worker(
    redis: Annotated[str, _setting("REDIS", "Such as redis://localhost:6379.", metavar="URL")],
    metrics_port: Annotated[
        int | None, _setting("METRICS_PORT", "Serve /metrics and /healthz here.", min=0, max=65535)
    ] = None,
    metrics_host: Annotated[str, _setting("METRICS_HOST", "Their address.")] = "127.0.0.1",
    device: DeviceOption = Device.AUTO,
    threads: ThreadsOption = 1,
    model_dir: ModelDirOption = None,
    log_level: LogLevelOption = LogLevel.INFO,
    log_format: LogFormatOption = LogFormat.TEXT,
) -> None:
    """Run a worker for the gateways on a Redis."""
    from mien.cli.worker import run_worker

    start_logging(log_level, log_format)
    metrics = None if metrics_port is None else (metrics_host, metrics_port)
    run_worker(redis, WorkerSettings(device, threads, model_dir), metrics)


@app.command()
def analyze(
    paths: Annotated[list[Path], Argument(help="Images, videos and folders.", show_default=False)],
    output: Annotated[
        list[str] | None,
        Option(
            "--output", "-o", help="A file, a folder, or - for standard output. Repeat it for more."
        ),
    ] = None,
    formats: Annotated[
        list[str] | None,
        Option(
            "--format",
            help="jsonl, csv, events, openface, eaf or html. Guessed from a file's name.",
        ),
    ] = None,
    overlay: Annotated[
        Path | None, Option(help="Draw the results into this .mp4 or picture.")
    ] = None,
    baseline: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="The face at rest: a picture, clip or JSON."),
    ] = None,
    baseline_start: Annotated[
        float | None, Option(help="Or the seconds of each video at rest.")
    ] = None,
    baseline_end: float | None = None,
    recognizer: Annotated[
        list[str] | None, Option(help="A .mien file, or an id on the server.")
    ] = None,
    include: Annotated[str, Option(help="landmarks, features or positions, with commas.")] = "",
    max_faces: int = 64,
    fov: Annotated[float, Option(help="The camera's field of view, in degrees.")] = 60,
    mirrored: MirroredOption = False,
    overwrite: OverwriteOption = False,
    skip_existing: Annotated[
        bool, Option("--skip-existing", help="Leave out what is done.")
    ] = False,
    server: ServerOption = None,
    key: KeyOption = None,
    emotion: EmotionOption = True,
    device: DeviceOption = Device.AUTO,
    threads: ThreadsOption = 1,
    model_dir: ModelDirOption = None,
    log_level: LogLevelOption = LogLevel.WARNING,
) -> None:
    """Analyse images, videos and folders. It needs no server."""
    from mien.cli.analyze.command import run_analyze
    from mien.cli.analyze.outputs import Wanted

    start_logging(log_level)
    wanted = Wanted(
        output or [], _listed(",".join(formats or [])), overlay, overwrite, skip_existing
    )
    options = {"max_faces": max_faces, "include": include, "fov": fov, "mirrored": mirrored}
    options |= {"baseline_start": baseline_start, "baseline_end": baseline_end}
    target = Target(server, key, WorkerSettings(device, threads, model_dir), emotion)
    run_analyze(paths, wanted, options, baseline, recognizer or [], target)


@app.command()
def train(
    data: Annotated[
        Path, Argument(exists=True, help="A folder or zip: labels.csv, or a folder a label.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The recognizer's .mien file.")
    ] = None,
    method: Annotated[str, Option(help="See docs/recognizers.md, or try `auto`.")] = "default",
    variant: Annotated[
        str | None, Option(help="A subspace's features, or the kind of `tan`.")
    ] = None,
    mirrored: MirroredOption = False,
    overwrite: OverwriteOption = False,
    server: ServerOption = None,
    key: KeyOption = None,
    device: DeviceOption = Device.AUTO,
    threads: ThreadsOption = 1,
    model_dir: ModelDirOption = None,
    log_level: LogLevelOption = LogLevel.WARNING,
) -> None:
    """Train a recognizer on your own labelled pictures or clips."""
    from mien.cli.train import run_train

    start_logging(log_level)
    options = {"method": method, "variant": variant, "mirrored": mirrored}
    run_train(
        data,
        output,
        options,
        overwrite,
        Target(server, key, WorkerSettings(device, threads, model_dir)),
    )


@app.command("map")
def map_expressions(
    source: Annotated[
        str, Argument(help="A video of one person. To edit a map: its .mien file, or its id.")
    ],
    output: Annotated[
        list[Path] | None,
        Option("--output", "-o", help="The map's .html page or .mien file. Repeat it for both."),
    ] = None,
    pictures: Annotated[
        bool, Option("--pictures", help="Keep small pictures of the face.")
    ] = False,
    name: Annotated[list[str] | None, Option(metavar="ID=NAME", help="Name a category.")] = None,
    merge: Annotated[str, Option(metavar="ID,ID", help="Make these one category.")] = "",
    split: Annotated[list[int] | None, Option(metavar="ID", help="Make this one two.")] = None,
    mirrored: MirroredOption = False,
    overwrite: OverwriteOption = False,
    server: ServerOption = None,
    key: KeyOption = None,
    device: DeviceOption = Device.AUTO,
    threads: ThreadsOption = 1,
    model_dir: ModelDirOption = None,
    log_level: LogLevelOption = LogLevel.WARNING,
) -> None:
    """Find one person's own categories of expression in a video, or edit such a map."""
    from mien.cli.maps import run_map

    start_logging(log_level)
    names = dict(each.partition("=")[::2] for each in name or [])
    edit = {"names": names, "merge": _listed(merge), "split": split or []}
    target = Target(server, key, WorkerSettings(device, threads, model_dir))
    run_map(
        source, output or [], {"pictures": pictures, "mirrored": mirrored}, edit, overwrite, target
    )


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

    start_logging(log_level)
    run_score(folder, labels, present_from, WorkerSettings(device, threads, model_dir))
