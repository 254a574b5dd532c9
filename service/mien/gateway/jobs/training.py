"""Jobs that make a recognizer: a worker takes examples from the upload, and then learns."""

import hashlib
import json
from collections.abc import AsyncIterator
from contextlib import closing

from msgspec import msgpack

from mien.gateway.flow import Delivery
from mien.gateway.jobs.work import Work, in_thread
from mien.gateway.recognizers.lessons import learn
from mien.gateway.session import Wishes
from mien.protocol.errors import Code, MienError
from mien.protocol.lessons import EXAMPLE_BYTES, Item, Lesson, read_recognizer
from mien.protocol.limits import MAX_EXAMPLES, MAX_RECOGNIZER_BYTES
from mien.protocol.mail import Picture, Setup
from mien.protocol.options import MapOptions, Options, TrainingOptions
from mien.protocol.recognizers import Skipped
from mien.scoring.label_sheet import SheetError
from mien.scoring.training_set import TrainingSet

CLIP_EVERY_S = 1 / 30
LEAST_CLIP_FRAMES = 4
MAP_EVERY_S = 1 / 15
MAP_FRAMES = 2000
"""A longer video is sampled evenly."""
EXAMPLES_SHARE = 0.7
"""Of a job's progress."""


async def train_recognizer(work: Work) -> None:
    options = TrainingOptions(**work.record.job.options)
    try:
        with closing(await in_thread(TrainingSet, work.place.upload, options.method)) as given:
            await _train(work, options, given)
    except SheetError as error:
        raise MienError(Code.INVALID_EXAMPLES, str(error)) from None


async def _train(work: Work, options: TrainingOptions, given: TrainingSet) -> None:
    job, items, examples = work.record.job, list[Item](), list[bytes]()
    no_face, skipped = list[str](), [Skipped(file=f, reason=why) for f, why in given.skipped]
    job.frames = job.failed = total = 0

    async def files() -> AsyncIterator[Picture]:
        for index, entry in enumerate(given.entries):
            yield Picture(index, 0, await in_thread(given.read, entry))

    async def take(delivery: Delivery) -> None:
        nonlocal total
        for answer in delivery.answers:
            entry, count = given.entries[answer.index], len(answer.data) // EXAMPLE_BYTES
            if count >= (LEAST_CLIP_FRAMES if given.clips else 1):
                # Without subjects, copies of one picture at least stay together.
                subject = entry.subject or hashlib.sha256(answer.data).hexdigest()
                items.append(Item(entry.label, subject, count))
                examples.append(answer.data)
            elif answer.text == "no_face":
                no_face.append(entry.file)
            else:
                cause = (
                    json.loads(answer.text)["detail"] if answer.fate == "failed" else answer.text
                )
                skipped.append(
                    Skipped(file=entry.file, reason=cause or "Too few frames show the face.")
                )
            job.frames, job.failed = answer.index + 1, answer.index + 1 - len(items)
            if (total := total + count) > MAX_EXAMPLES:
                raise SheetError(
                    f"The clips have over {MAX_EXAMPLES:,} frames. Send fewer or shorter ones."
                )
        work.advance(EXAMPLES_SHARE * job.frames / len(given.entries))

    setup = Setup("examples", "background", every_s=CLIP_EVERY_S * given.clips)
    await work.pump(
        setup, files(), Wishes.plain(Options(max_faces=1, mirrored=options.mirrored)), take
    )
    if not items:
        why = f" {skipped[0].file}: {skipped[0].reason}" if skipped else ""
        raise SheetError(f"No face could be measured in any of the {job.frames} files.{why}")
    facts = given.has_subjects, given.units, given.clips
    lesson = Lesson("train", job.name, options.method, options.variant, items, *facts)
    file = read_recognizer(await _learn(work, lesson, examples))
    file.report = (file.report or {}) | {
        "no_face": no_face,
        "skipped": [s.model_dump() for s in skipped],
    }
    await _keep(work, msgpack.encode(file))


async def make_map(work: Work) -> None:
    job, options = work.record.job, MapOptions(**work.record.job.options)
    examples, found, stride = list[bytes](), 0, 1

    async def take(delivery: Delivery) -> None:
        nonlocal found, stride
        for answer in delivery.answers:
            job.frames = answer.index + 1
            work.advance(EXAMPLES_SHARE * answer.time / (job.duration or 2 * demuxer.end or 1))
            if answer.data and not (found := found + 1) % stride:
                examples.append(answer.data)
        if len(examples) > 2 * MAP_FRAMES:  # The file did not state its length.
            examples[:], stride = examples[1::2], 2 * stride

    async with work.video() as (demuxer, packets):
        setup = Setup(
            "examples", "background", every_s=max(MAP_EVERY_S, (job.duration or 0) / MAP_FRAMES)
        )
        await work.pump(
            setup, packets, Wishes.plain(Options(max_faces=1, mirrored=options.mirrored)), take
        )
    job.duration, job.warnings = round(demuxer.end, 3), demuxer.warnings
    await _keep(
        work, await _learn(work, Lesson("map", job.name, pictures=options.pictures), examples)
    )


async def _learn(work: Work, lesson: Lesson, examples: list[bytes]) -> bytes:
    def report(progress: float) -> None:
        work.advance(EXAMPLES_SHARE + (1 - EXAMPLES_SHARE) * progress)

    return await learn(work.board, lesson, examples, report)


async def _keep(work: Work, file: bytes) -> None:
    if len(file) > MAX_RECOGNIZER_BYTES:
        detail = "The recognizer would be too large. Use fewer examples or labels, or `default`."
        raise MienError(Code.INVALID_EXAMPLES, detail)
    # It takes the job's id, so that a job which is run again leaves no second one.
    about, job = (
        await in_thread(work.recognizers.save, work.place.owner, work.place.id, file),
        work.record.job,
    )
    job.recognizer, job.report, job.categories = about.id, about.report, about.categories
