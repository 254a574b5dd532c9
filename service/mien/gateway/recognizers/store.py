"""Recognizers in the data folder: `recognizers/OWNER/ID.mien`, as they are downloaded."""

import asyncio
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from mien.exports.map_page import write_map
from mien.gateway import disk
from mien.gateway.session import Wishes
from mien.protocol.errors import Code, MienError
from mien.protocol.lessons import RecognizerFile, not_a_recognizer, read_recognizer
from mien.protocol.mail import Asked
from mien.protocol.options import Options
from mien.protocol.recognizers import Recognizer

SUFFIX = ".mien"
Stamp = tuple[int, int]
"""A file's inode and time of change, which tell when it must be read again."""


class RecognizerStore:
    """All but `wishes` blocks: call it in a thread."""

    def __init__(self, root: Path) -> None:
        self._root = root

    async def wishes(self, owner: str, options: Options) -> Wishes:
        plain = Wishes.plain(options)
        if not options.recognizers:
            return plain
        try:
            files = await asyncio.to_thread(
                lambda: [_read(*self._stamped(owner, n)) for n in options.recognizers]
            )
        except MienError as error:
            raise MienError(Code.UNKNOWN_RECOGNIZER, error.detail) from None
        digests = tuple(zip(options.recognizers, (digest for digest, _ in files), strict=True))
        return Wishes(Asked(plain.asked.options, digests), dict(files))

    def file(self, owner: str, name: str) -> bytes:
        return _read(*self._stamped(owner, name))[1]

    def describe(self, owner: str, name: str) -> Recognizer:
        return _described(*self._stamped(owner, name))

    def list(self, owner: str) -> list[Recognizer]:
        found = []
        for name in reversed(disk.names_in(self._root / "recognizers" / owner)):
            with suppress(MienError):
                whole = self.describe(owner, name.removesuffix(SUFFIX))
                found.append(whole.model_copy(update={"report": None, "categories": None}))
        return found

    def save(self, owner: str, name: str, data: bytes) -> Recognizer:
        about = describe(name, read_recognizer(data))
        with disk.storing():
            disk.write_whole(
                disk.make_folder(self._root, "recognizers", owner) / (name + SUFFIX), data
            )
        return about

    def remove(self, owner: str, name: str) -> None:
        with disk.storing():
            self._stamped(owner, name)[0].unlink(missing_ok=True)
        _read.cache_clear()

    def _stamped(self, owner: str, name: str) -> tuple[Path, Stamp]:
        if disk.ID.fullmatch(name):
            path = self._root / "recognizers" / owner / (name + SUFFIX)
            with suppress(OSError):
                status = path.stat()
                return path, (status.st_ino, status.st_mtime_ns)
        detail = f"There is no recognizer {name[:40]!r}. GET /v1/recognizers lists yours."
        raise MienError(Code.NOT_FOUND, detail)


def map_page(store: RecognizerStore, owner: str, name: str) -> Iterator[bytes]:
    file = read_recognizer(store.file(owner, name))
    if file.sheet is None:
        raise MienError(Code.NO_RESULT, "This recognizer is not a map.")
    return write_map(describe(name, file), file.sheet)


def describe(name: str, file: RecognizerFile) -> Recognizer:
    fields = {
        each: getattr(file, each) for each in ("name", "method", "labels", "report", "categories")
    }
    try:
        return Recognizer(
            id=name, created=datetime.fromtimestamp(disk.time_of(name), UTC), **fields
        )
    except ValidationError:
        raise not_a_recognizer("its description is damaged") from None


@lru_cache(maxsize=16)
def _read(path: Path, _: Stamp) -> tuple[str, bytes]:
    with disk.storing():
        data = path.read_bytes()
    return hashlib.sha256(data).hexdigest(), data


@lru_cache(maxsize=1024)
def _described(path: Path, _: Stamp) -> Recognizer:
    with disk.storing():
        return describe(path.stem, read_recognizer(path.read_bytes()))
