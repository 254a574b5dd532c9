"""A video job: an optional baseline from its own frames, and then every frame."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import closing

from msgspec.structs import replace

from mien.gateway.flow import Delivery
from mien.gateway.info import VERSION, shared_models
from mien.gateway.jobs.results import ResultsWriter
from mien.gateway.jobs.work import Work, in_thread
from mien.gateway.session import Wishes
from mien.protocol.baseline import Baseline
from mien.protocol.errors import Code, MienError
from mien.protocol.mail import Answer, Setup
from mien.protocol.options import Options, VideoOptions
from mien.protocol.video import Packet

SAVE_EVERY_S = 1.0
SAVE_BYTES = 2**20
MAX_LEAD_PACKETS = 1000
REORDERED_S = 1.0
"""Packets are read this far past an interval, since they come in the order of decoding."""


async def analyse_video(work: Work) -> None:
    job, given = work.record.job, VideoOptions(**work.record.job.options)
    options = Options(**given.model_dump(include=set(Options.model_fields)))
    if interval := given.interval:
        work.record.baseline = work.record.baseline or await _baseline(work, options, interval)
        options = options.model_copy(update={"baseline": Baseline(**work.record.baseline)})
    wishes = await work.recognizers.wishes(work.place.owner, options)
    models = shared_models(work.board) | dict(wishes.asked.recognizers)
    used = given.model_dump(mode="json", exclude={"name"}) | options.model_dump(mode="json")
    job.provenance = {"version": VERSION, "models": models, "options": used}
    made_by = json.dumps([VERSION, models, work.emotion])
    with closing(await in_thread(ResultsWriter, work.place.results, made_by)) as results:
        await _analyse(work, wishes, results)


async def _analyse(work: Work, wishes: Wishes, results: ResultsWriter) -> None:
    job, ledger = work.record.job, results.ledger
    size = (await in_thread(work.place.upload.stat)).st_size
    unsaved: list[Answer] = []
    saved_at, unsaved_bytes = time.monotonic(), 0

    async def take(delivery: Delivery) -> None:
        nonlocal saved_at, unsaved_bytes
        unsaved.extend(delivery.answers)
        unsaved_bytes += delivery.size
        job.frames, job.failed = ledger.frames, ledger.failed
        work.advance(ledger.time / job.duration if job.duration else demuxer.position / size)
        due = unsaved_bytes > SAVE_BYTES or time.monotonic() - saved_at > SAVE_EVERY_S
        if delivery.checkpoint and due:
            await in_thread(results.add, unsaved, ledger)
            unsaved.clear()
            saved_at, unsaved_bytes = time.monotonic(), 0

    setup = Setup("stream", "background", work.emotion, outlines=True)
    skip = ledger.checkpoint.replay_from if ledger.checkpoint else 0
    async with work.video(skip) as (demuxer, packets):
        last = await work.pump(setup, packets, wishes, take, ledger)
    if ledger.failed == ledger.frames:
        cause = " ".join(demuxer.warnings[:1]) or "It is damaged, encrypted or empty."
        raise MienError(Code.DAMAGED_VIDEO, f"No frame of this video can be decoded. {cause}")
    await in_thread(results.finish, unsaved, ledger.summary(last.ending))
    job.duration, job.warnings = round(demuxer.end, 3), demuxer.warnings
    if ledger.failed:
        first, final = await in_thread(results.failed_between)
        job.warnings.append(
            f"{ledger.failed} of {ledger.frames} frames could not be read, between {first:.2f} and "
            f"{final:.2f} s. Those after them, up to the next keyframe, may be smeared."
        )


async def _baseline(
    work: Work, options: Options, interval: tuple[float, float]
) -> dict[str, object]:
    async def ignore(_: Delivery) -> None:
        pass

    setup = Setup("baseline", "background", work.emotion, interval=interval)
    wishes = Wishes.plain(Options(mirrored=options.mirrored))
    async with work.video() as (_, packets):
        last = await work.pump(setup, _covering(packets, *interval), wishes, ignore)
    return dict(json.loads(last.answers[0].text))


async def _covering(
    packets: AsyncIterator[Packet], start: float, end: float
) -> AsyncIterator[Packet]:
    """The packets from the last keyframe before `start`, with times that do not need the rest."""
    lead: list[Packet] = []
    elapsed, begun = 0.0, False
    async for packet in packets:
        elapsed += packet.step
        at = elapsed if packet.time is None else packet.time
        if at > end + REORDERED_S:
            break
        if packet.codec and at <= start and not begun:
            lead.clear()
        lead.append(replace(packet, time=at) if packet.codec else packet)
        if begun := begun or at >= start or len(lead) > MAX_LEAD_PACKETS:
            for each in lead:
                yield each
            lead.clear()
    if elapsed < start and not begun:
        detail = f"The baseline's interval starts after the video ends, at {elapsed:.2f} s."
        raise MienError(Code.INVALID_OPTIONS, detail)
    for each in lead:
        yield each
