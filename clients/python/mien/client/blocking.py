"""The client for ordinary code: the asynchronous one, on an event loop in a thread of its own."""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from mien.client.asynchronous import AsyncClient
from mien.client.frames import to_pandas
from mien.client.streaming import AsyncStream
from mien.protocol.jobs import Job
from mien.protocol.results import FrameResult
from mien.protocol.stream import Error, Summary

if TYPE_CHECKING:
    import pandas as pd

P = ParamSpec("P")
T = TypeVar("T")

THREAD = "mien-client"


@cache
def _loop(_process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=THREAD, daemon=True).start()
    return loop


def _run(work: Coroutine[Any, Any, T]) -> T:
    future = asyncio.run_coroutine_threadsafe(work, _loop(os.getpid()))
    try:
        return future.result()
    finally:
        future.cancel()  # After Ctrl+C.


def _iterate(items: AsyncGenerator[T, None]) -> Iterator[T]:
    async def take() -> T | None:
        return await anext(items, None)

    async def close() -> None:
        if not items.ag_running:  # type: ignore[attr-defined]
            await items.aclose()

    try:
        while (item := _run(take())) is not None:
            yield item
    finally:
        if threading.current_thread().name == THREAD:  # The garbage collector runs anywhere.
            asyncio.run_coroutine_threadsafe(close(), _loop(os.getpid()))
        elif not sys.is_finalizing():
            _run(close())


class Stream:
    """Iterate over it once, for the frame results. Afterwards it has a `summary`."""

    def __init__(self, stream: AsyncStream) -> None:
        self._stream, self.stop = stream, stream.stop

    def __iter__(self) -> Iterator[FrameResult]:
        return _iterate(self._stream.__aiter__())

    @property
    def summary(self) -> Summary | None:
        return self._stream.summary

    @property
    def errors(self) -> list[Error]:
        return list(self._stream.errors)

    def to_pandas(self) -> "pd.DataFrame":
        return to_pandas(self)


def _through(
    method: Callable[Concatenate[AsyncClient, P], Any], finish: Callable[[Any], T]
) -> "Callable[Concatenate[Client, P], T]":
    def call(self: "Client", /, *arguments: P.args, **named: P.kwargs) -> T:
        return finish(method(self._client, *arguments, **named))

    wraps(method)(call)
    return call


def _blocking(
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> "Callable[Concatenate[Client, P], T]":
    return _through(method, _run)


class Client:
    def __init__(
        self, url: str | None = None, key: str | None = None, timeout: float = 120
    ) -> None:
        """`url` defaults to MIEN_SERVER or else localhost:8000, and `key` to MIEN_API_KEY."""
        self._client = AsyncClient(url, key, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def results(self, job: Job | str) -> Iterator[FrameResult]:
        """A finished job's frame results, without the frames that failed."""
        return _iterate(self._client.results(job))

    def watch(self, job: Job | str) -> Iterator[Job]:
        """The job as it stands, twice a second, until it is done or raises its error."""
        return _iterate(self._client.watch(job))

    def wait(self, job: Job | str, progress: Callable[[Job], object] | None = None) -> Job:
        """The job, once it is done. `progress` is called in this thread, and may use the client."""
        for now in self.watch(job):
            if progress:
                progress(now)
        return now

    stream = _through(AsyncClient.stream, Stream)
    close = _blocking(AsyncClient.close)
    info = _blocking(AsyncClient.info)
    token = _blocking(AsyncClient.token)
    analyze = _blocking(AsyncClient.analyze)
    baseline = _blocking(AsyncClient.baseline)
    submit = _blocking(AsyncClient.submit)
    job = _blocking(AsyncClient.job)
    jobs = _blocking(AsyncClient.jobs)
    cancel = _blocking(AsyncClient.cancel)
    delete = _blocking(AsyncClient.delete)
    to_pandas = _blocking(AsyncClient.to_pandas)
    download = _blocking(AsyncClient.download)
    train = _blocking(AsyncClient.train)
    map = _blocking(AsyncClient.map)
    recognizers = _blocking(AsyncClient.recognizers)
    edit_map = _blocking(AsyncClient.edit_map)
    download_recognizer = _blocking(AsyncClient.download_recognizer)
    upload_recognizer = _blocking(AsyncClient.upload_recognizer)
    delete_recognizer = _blocking(AsyncClient.delete_recognizer)
