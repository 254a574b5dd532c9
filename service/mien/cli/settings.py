"""Settings that more than one command takes. Each is also an environment variable."""

from enum import Enum, StrEnum
from pathlib import Path
from typing import Annotated, NamedTuple

from typer import Option


class Device(Enum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class WorkerSettings(NamedTuple):
    device: Device
    threads: int
    model_dir: Path | None


class Target(NamedTuple):
    """A server, or else the settings of one to run in this process."""

    server: str | None
    key: str | None
    worker: WorkerSettings
    emotion: bool = True


DeviceOption = Annotated[
    Device,
    Option(
        envvar="MIEN_DEVICE", case_sensitive=False, help="`cuda` fails if the GPU is not in use."
    ),
]
ThreadsOption = Annotated[
    int, Option(envvar="MIEN_THREADS", min=1, max=256, help="CPU threads for models and decoding.")
]
ModelDirOption = Annotated[
    Path | None, Option(envvar="MIEN_MODEL_DIR", help="Load the models from this folder.")
]
LogLevelOption = Annotated[LogLevel, Option(envvar="MIEN_LOG_LEVEL", case_sensitive=False)]
LogFormatOption = Annotated[LogFormat, Option(envvar="MIEN_LOG_FORMAT", case_sensitive=False)]
EmotionOption = Annotated[
    bool, Option(envvar="MIEN_EMOTION", help="Off, no emotion is reported anywhere.")
]
ServerOption = Annotated[
    str | None,
    Option(envvar="MIEN_SERVER", metavar="URL", help="Use this server, not this machine."),
]
KeyOption = Annotated[str | None, Option(envvar="MIEN_API_KEY", help="The server's API key.")]
OverwriteOption = Annotated[bool, Option("--overwrite", help="Replace files that exist.")]
MirroredOption = Annotated[bool, Option("--mirrored", help="The input is a mirror image.")]
