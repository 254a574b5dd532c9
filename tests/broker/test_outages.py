import asyncio
from contextlib import suppress

from mien.broker.outages import Outages


async def test_a_loop_stops_even_if_its_broker_call_swallows_the_cancellation():
    async def loop():
        for _ in range(3):
            async with Outages().tolerated():
                with suppress(asyncio.CancelledError):
                    await asyncio.sleep(0.1)

    task = asyncio.create_task(loop())
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()
