"""The data folder: private, written whole or not at all, and with faults that say why."""

import os
import re
import secrets
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mien.protocol.errors import Code, MienError

ID = re.compile("[0-9a-f]{32}")
RESERVE_BYTES, RESERVE_SHARE = 2**30, 0.05
"""Uploads leave the smaller of these free, so that the jobs under way can finish."""


def new_id() -> str:
    """Ids sort by their time."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def time_of(name: str) -> float:
    return int(name[:14], 16) / 1e6


def make_folder(root: Path, *parts: str) -> Path:
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    for part in parts:
        root /= part
        root.mkdir(mode=0o700, exist_ok=True)
    return root


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return []


def write_whole(path: Path, data: bytes, *, durable: bool = True) -> None:
    draft = path.with_name(f".{secrets.token_hex(6)}")
    try:
        with draft.open("wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_room(folder: Path, size: int) -> None:
    usage = shutil.disk_usage(folder)
    if usage.free - size < min(RESERVE_BYTES, RESERVE_SHARE * usage.total):
        raise _failed("the disk is too full for this file")


@contextmanager
def storing() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise _failed(getattr(error, "strerror", None) or str(error)) from error


def _failed(cause: str) -> MienError:
    return MienError(
        Code.STORAGE_FAILED,
        f"The server cannot use its data folder: {cause}. Delete old jobs, or have the operator "
        "check MIEN_DATA_DIR.",
    )
