"""Settings that more than one command takes."""

from enum import Enum
from pathlib import Path
from typing import NamedTuple


class Device(Enum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


class WorkerSettings(NamedTuple):
    device: Device
    threads: int
    model_dir: Path | None
