"""What the routes share."""

from collections.abc import AsyncIterator, Iterable
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request
from starlette.requests import HTTPConnection

from mien.gateway.access import Access
from mien.gateway.admission import Admission, Claim
from mien.gateway.jobs.runner import Runner
from mien.gateway.jobs.store import JobStore
from mien.gateway.recognizers.store import RecognizerStore
from mien.gateway.switchboard import Switchboard
from mien.protocol.limits import Capacity


class Gateway:
    """The caller runs `board` and `runner` beside the application."""

    def __init__(
        self,
        board: Switchboard,
        data_dir: Path,
        keys: Iterable[str] = (),
        origins: Iterable[str] = (),
        capacity: Capacity | None = None,
        *,
        emotion: bool = True,
    ) -> None:
        self.board, self.emotion, self.capacity = board, emotion, capacity or Capacity()
        self.access = Access(keys, origins)
        self.admission = Admission(board, self.capacity)
        self.jobs = JobStore(data_dir, self.capacity)
        self.recognizers = RecognizerStore(data_dir)
        self.runner = Runner(board, self.jobs, self.recognizers, emotion=emotion)


async def _gateway(connection: HTTPConnection) -> Gateway:
    gateway: Gateway = connection.app.state.gateway
    return gateway


Context = Annotated[Gateway, Depends(_gateway)]


async def _owner(request: Request, context: Context) -> str:
    return context.access.check(request)


Owner = Annotated[str, Depends(_owner)]


async def _transfer(context: Context, _: Owner) -> AsyncIterator[Claim]:
    with context.admission.request() as claim:
        yield claim


Transfer = Annotated[Claim, Depends(_transfer)]
"""A place among the uploads and downloads under way, held until the response is out."""
