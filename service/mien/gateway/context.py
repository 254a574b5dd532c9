"""What the routes share."""

from typing import Annotated, NamedTuple

from fastapi import Depends
from starlette.requests import HTTPConnection

from mien.gateway.access import Access
from mien.gateway.switchboard import Switchboard


class Gateway(NamedTuple):
    board: Switchboard
    access: Access


async def _gateway(connection: HTTPConnection) -> Gateway:
    gateway: Gateway = connection.app.state.gateway
    return gateway


Context = Annotated[Gateway, Depends(_gateway)]
