"""The client for asyncio, which holds all the logic."""

import asyncio
import io
import os
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack
from urllib.parse import quote

import msgspec
import pydantic_core

from mien.client import sources
from mien.client.sources import File, Picture
from mien.client.streaming import AsyncStream
from mien.client.transport import Transport, UnreachableError
from mien.protocol.baseline import Baseline
from mien.protocol.errors import MienError, check_image_bytes
from mien.protocol.info import Info, Token
from mien.protocol.jobs import Format, Job, JobList
from mien.protocol.recognizers import Method, Recognizer, RecognizerList, Variant
from mien.protocol.results import FrameResult

if TYPE_CHECKING:
    import pandas as pd

Destination = str | os.PathLike[str] | IO[bytes]

POLL_S = 0.5
AWAY_S = 60
"""How long `wait` rides out a server that is restarting."""


class Options(TypedDict, total=False):
    max_faces: int
    include: Sequence[Literal["landmarks", "features", "positions"]]
    fov: float
    mirrored: bool
    baseline: Baseline | Mapping[str, Any] | None
    recognizers: Sequence[str]


class VideoOptions(Options, total=False):
    name: str
    baseline_start: float | None
    baseline_end: float | None


class AsyncClient:
    def __init__(
        self, url: str | None = None, key: str | None = None, timeout: float = 120
    ) -> None:
        """`url` defaults to MIEN_SERVER or else localhost:8000, and `key` to MIEN_API_KEY."""
        self._transport = Transport(url, key, timeout)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._transport.aclose()

    async def info(self) -> Info:
        body = await self._transport.request("GET", "/v1/info")
        try:
            return Info.model_validate_json(body)
        except ValueError:
            raise self._transport.unreachable("something else answers there") from None

    async def token(self, seconds: int = 60) -> str:
        """For a web page to start streams with."""
        body = await self._transport.request("POST", "/v1/tokens", params={"seconds": seconds})
        return Token.model_validate_json(body).token

    async def analyze(self, picture: Picture, **options: Unpack[Options]) -> FrameResult:
        result: FrameResult = msgspec.json.decode(
            await self._picture("/v1/analyze", picture, options)
        )
        return result

    async def baseline(self, picture_or_clip: Picture, *, mirrored: bool = False) -> Baseline:
        body = await self._picture("/v1/baselines", picture_or_clip, {"mirrored": mirrored})
        return Baseline.model_validate_json(body)

    def stream(
        self,
        source: int | str | os.PathLike[str] | Iterable["Picture | tuple[float, Picture]"],
        *,
        mode: Literal["live", "lossless"] | None = None,
        fps: float | None = None,
        **options: Unpack[Options],
    ) -> AsyncStream:
        """From a camera's number or address, a video file, or pictures or (time, picture) pairs.

        Cameras are `live` by default, and the others `lossless`.
        """
        kind, paced = "frames", True
        if isinstance(source, int):
            opener = partial(sources.camera, source)
        elif isinstance(source, str) and "://" in source:
            opener = partial(sources.network_camera, source)
        elif isinstance(source, str | os.PathLike):
            opener, kind, paced, mode = (
                partial(sources.video_file, Path(source)),
                "video",
                False,
                "lossless",
            )
        else:
            opener, paced = partial(sources.pictures, source), False
        start = {
            "type": "start",
            "input": kind,
            "mode": mode or ("live" if paced else "lossless"),
            "fps": fps,
        }
        start["options"] = pydantic_core.to_jsonable_python(options)
        return AsyncStream(self._transport, start, opener, paced=paced and mode != "lossless")

    async def submit(self, video: File, **options: Unpack[VideoOptions]) -> Job:
        return Job.model_validate_json(await self._upload("/v1/jobs", video, options))

    async def job(self, job: Job | str, wait: float = 0) -> Job:
        return Job.model_validate_json(
            await self._transport.request("GET", _job(job), params={"wait": wait})
        )

    async def wait(self, job: Job | str, progress: Callable[[Job], object] | None = None) -> Job:
        """The job, once it is done. Raises its error if it fails."""
        async for now in self.watch(job):
            if progress:
                progress(now)
        return now

    async def watch(self, job: Job | str) -> AsyncGenerator[Job, None]:
        """The job as it stands, twice a second, until it is done or raises its error."""
        reached_at = time.monotonic()
        while True:
            try:
                job, reached_at = await self.job(job, POLL_S), time.monotonic()
            except UnreachableError:
                if time.monotonic() - reached_at > AWAY_S:
                    raise
                await asyncio.sleep(POLL_S)
                continue
            yield job
            if job.error:
                raise MienError(job.error.code, job.error.detail)
            if job.status == "done":
                return

    async def jobs(self) -> list[Job]:
        page = JobList(jobs=[], next="")
        found: list[Job] = []
        while page.next is not None:
            body = await self._transport.request("GET", "/v1/jobs", params={"before": page.next})
            found += (page := JobList.model_validate_json(body)).jobs
        return found

    async def cancel(self, job: Job | str) -> Job:
        return Job.model_validate_json(await self._transport.request("POST", f"{_job(job)}/cancel"))

    async def delete(self, job: Job | str) -> None:
        await self._transport.request("DELETE", _job(job))

    async def results(self, job: Job | str) -> AsyncGenerator[FrameResult, None]:
        """A finished job's frame results, without the frames that failed."""
        async with self._transport.open("GET", f"{_job(job)}/result") as response:
            async for line in response.aiter_lines():
                if line.startswith('{"type":"frame"'):
                    yield msgspec.json.decode(line)

    async def to_pandas(
        self, job: Job | str, format: Literal["csv", "events"] = "csv"
    ) -> "pd.DataFrame":
        import pandas as pd

        await self.download(job, table := io.BytesIO(), format)
        return await asyncio.to_thread(pd.read_csv, io.BytesIO(table.getvalue()), low_memory=False)

    async def download(
        self, job: Job | str, to: Destination, format: Format, *, outline: bool = False
    ) -> None:
        await self._save(f"{_job(job)}/result?format={format}&outline={outline}", to)

    async def train(
        self,
        archive: File,
        method: Method = "default",
        variant: Variant | None = None,
        *,
        name: str = "",
        mirrored: bool = False,
    ) -> Job:
        options = {"method": method, "variant": variant, "name": name, "mirrored": mirrored}
        return Job.model_validate_json(await self._upload("/v1/recognizers", archive, options))

    async def map(self, video: File, *, pictures: bool = False, mirrored: bool = False) -> Job:
        options = {"pictures": pictures, "mirrored": mirrored}
        return Job.model_validate_json(await self._upload("/v1/maps", video, options))

    async def recognizers(self) -> list[Recognizer]:
        body = await self._transport.request("GET", "/v1/recognizers")
        return RecognizerList.model_validate_json(body).recognizers

    async def edit_map(
        self,
        recognizer: str,
        *,
        names: Mapping[int, str] | None = None,
        merge: Sequence[int] = (),
        split: Sequence[int] = (),
    ) -> Recognizer:
        edit = {"names": dict(names or {}), "merge": list(merge), "split": list(split)}
        return Recognizer.model_validate_json(
            await self._transport.request("PATCH", _recognizer(recognizer), json=edit)
        )

    async def download_recognizer(
        self,
        recognizer: str,
        to: Destination,
        part: Literal["file", "map"] = "file",
    ) -> None:
        await self._save(f"{_recognizer(recognizer)}/{part}", to)

    async def upload_recognizer(self, file: File) -> Recognizer:
        return Recognizer.model_validate_json(
            await self._upload("/v1/recognizers/import", file, {})
        )

    async def delete_recognizer(self, recognizer: str) -> None:
        await self._transport.request("DELETE", _recognizer(recognizer))

    async def _picture(self, path: str, picture: Picture, options: Mapping[str, Any]) -> bytes:
        if isinstance(picture, str | os.PathLike):
            check_image_bytes(os.path.getsize(picture))  # noqa: ASYNC240, PTH202
        data = (
            picture
            if isinstance(picture, bytes)
            else await asyncio.to_thread(sources.encoded, picture)
        )
        return await self._upload(path, data, options)

    async def _upload(self, path: str, file: File, options: Mapping[str, Any]) -> bytes:
        if isinstance(file, bytes) and not options:
            return await self._transport.request("POST", path, content=file)
        with ExitStack() as stack:
            if isinstance(file, str | os.PathLike):
                file = stack.enter_context(Path(file).open("rb"))  # noqa: ASYNC230
            name = printable(Path(str(getattr(file, "name", ""))).name)
            data = {"options": pydantic_core.to_json(options)} if options else {}
            return await self._transport.request(
                "POST", path, files={"file": (name, file)}, data=data
            )

    async def _save(self, path: str, to: Destination) -> None:
        async with self._transport.open("GET", path) as response:
            with ExitStack() as stack:
                if isinstance(to, str | os.PathLike):
                    to = stack.enter_context(Path(to).open("wb"))  # noqa: ASYNC230
                async for piece in response.aiter_bytes():
                    to.write(piece)


def printable(name: str) -> str:
    """A file's name may hold bytes that are not UTF-8."""
    return name.encode(errors="replace").decode()


def _job(job: Job | str) -> str:
    return f"/v1/jobs/{quote(job if isinstance(job, str) else job.id, safe='')}"


def _recognizer(name: str) -> str:
    return f"/v1/recognizers/{quote(name, safe='')}"
