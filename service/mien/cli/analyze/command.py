"""Each input through the service, several at a time, and their results out in order."""

import asyncio
import json
import re
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import IO, Any, NamedTuple

from mien.cli.analyze import summary
from mien.cli.analyze.inputs import Input, gather
from mien.cli.analyze.outputs import Joined, Output, Wanted, plan
from mien.cli.remote import (
    checked,
    console,
    errors,
    own_job,
    progress_bar,
    refuse,
    run_with_client,
    shown,
    whole,
)
from mien.cli.settings import Target
from mien.client import AsyncClient, Code, MienError, UnreachableError
from mien.exports.formats import export
from mien.exports.still import Still
from mien.protocol.baseline import Baseline
from mien.protocol.errors import PASSING
from mien.protocol.jobs import Format
from mien.protocol.limits import MAX_NAME_CHARACTERS
from mien.protocol.options import Options, VideoOptions
from mien.protocol.results import Provenance

AT_ONCE_A_WORKER = 2
MOST_AT_ONCE = 32
MAX_NAMED = 4
IN_MEMORY_BYTES = 2**20


class Analysed(NamedTuple):
    lines: list[str]
    exports: dict[Format, IO[bytes]]
    is_video: bool
    outlined: IO[bytes] | None
    """For the overlay."""


def run_analyze(
    paths: list[Path],
    wanted: Wanted,
    given: dict[str, Any],
    baseline: Path | None,
    recognizers: list[str],
    target: Target,
) -> None:
    options = checked(VideoOptions, given)
    if baseline and options.interval:
        refuse("Give --baseline or an interval, not both.")
    inputs, faults = gather(paths, wanted.overlay)
    for fault in faults:
        errors.print(shown(fault), style="red")
    if not inputs:
        refuse("There is nothing to analyse.", 1)
    outputs = plan(inputs, wanted)
    overlay = (
        None
        if wanted.overlay and wanted.skip_existing and wanted.overlay.exists()
        else wanted.overlay
    )
    only_summary = not outputs and not wanted.overlay
    due = [
        item for item in inputs if only_summary or overlay or any(o.needs(item) for o in outputs)
    ]
    if len(due) < len(inputs):
        errors.print(f"Skipping {len(inputs) - len(due)} file(s) with nothing to write.")
    if not due:
        raise SystemExit(bool(faults))

    async def work(client: AsyncClient) -> int:
        async with AsyncExitStack() as stack:
            batch = _Batch(client, outputs, overlay)
            await batch.prepare(options, baseline, recognizers, stack)
            failed = await batch.run(due) + len(faults)
        if failed:
            errors.print(f"{failed} of {len(due) + len(faults)} failed.", style="red")
        if written := [str(path) for output in outputs for path in output.paths if path.exists()]:
            names = ", ".join(written) if len(written) <= MAX_NAMED else f"{len(written)} files"
            errors.print(shown(f"Wrote {names}"))
        return int(failed > 0)

    run_with_client(target, work)


class _Batch:
    def __init__(self, client: AsyncClient, outputs: list[Output], overlay: Path | None) -> None:
        self._client, self._outputs, self._overlay = client, outputs, overlay
        self._renames: dict[bytes, bytes] = {}
        """A recognizer from a file goes by the file's name, not by its passing id."""
        self._says = errors if any(not output.paths for output in outputs) else console

    async def prepare(
        self,
        options: VideoOptions,
        baseline: Path | None,
        recognizers: list[str],
        stack: AsyncExitStack,
    ) -> None:
        client, ids = self._client, []
        for name in recognizers:
            if Path(name).suffix or Path(name).exists():  # noqa: ASYNC240
                stem, name = Path(name).stem, (await client.upload_recognizer(name)).id
                stack.push_async_callback(client.delete_recognizer, name)
                plain = re.sub(r"\W", "_", stem).encode()
                self._renames[name.encode()] = plain + b"_" * list(self._renames.values()).count(
                    plain
                )
            ids.append(name)
        resting = baseline and await _baseline(client, baseline, mirrored=options.mirrored)
        self._options = options.model_copy(update={"baseline": resting, "recognizers": sorted(ids)})
        for output in self._outputs:
            if isinstance(output, Joined):
                output.check(self._options)
        info = await client.info()
        used = self._options.model_dump(mode="json", include=set(Options.model_fields))
        self._provenance = Provenance(version=info.version, models=info.models, options=used)
        self._at_once = min(AT_ONCE_A_WORKER * max(info.workers, 1), MOST_AT_ONCE)

    async def run(self, inputs: list[Input]) -> int:
        """How many failed."""
        waiting, running, failed = deque(inputs), deque[tuple[Input, asyncio.Task[Analysed]]](), 0
        shares: dict[Input, float] = {}
        with progress_bar() as bar:
            total = bar.add_task("", total=sum(item.size + 1 for item in inputs))

            def advance(item: Input, share: float) -> None:
                bar.advance(total, (item.size + 1) * (share - shares.get(item, 0)))
                shares[item] = share

            try:
                while waiting or running:
                    while waiting and len(running) < self._at_once:
                        item = waiting.popleft()
                        running.append((item, asyncio.create_task(self._analyse(item, advance))))
                    item, task = running[0]
                    bar.update(total, description=shown(item.path.name)[:40])
                    failed += not await self._deliver(item, task)
                    advance(running.popleft()[0], 1)
            finally:
                for _, task in running:
                    task.cancel()
                await asyncio.gather(*(task for _, task in running), return_exceptions=True)
        return failed

    async def _deliver(self, item: Input, task: asyncio.Task[Analysed]) -> bool:
        try:
            (headline, *lines), exports, is_video, outlined = await task
        except (MienError, OSError) as error:
            if isinstance(error, UnreachableError) or getattr(error, "code", None) in (
                *PASSING,
                Code.UNKNOWN_RECOGNIZER,
            ):
                raise  # No other file would fare better.
            errors.print(
                shown(f"{item.name}: {getattr(error, 'strerror', None) or error}"), style="red"
            )
            return False
        self._says.print(shown(f"{item.name}: {headline}"), style="bold")
        for line in lines:
            self._says.print(shown(line))
        for output in self._outputs:
            if output.needs(item):
                exports[output.kind].seek(0)
                output.add(item, exports[output.kind])
        if self._overlay and outlined:
            with outlined:
                await _draw(item, outlined, self._overlay, is_video=is_video)
        for file in exports.values():
            file.close()
        return True

    async def _analyse(self, item: Input, advance: Callable[[Input, float], None]) -> Analysed:
        kinds = {output.kind for output in self._outputs if output.needs(item)}
        if item.is_video:
            return await self._video(item, kinds, advance)
        try:
            return await self._picture(item, kinds)
        except MienError as refusal:
            if refusal.code not in (Code.UNSUPPORTED_IMAGE, Code.TOO_MANY_BYTES):
                raise
            try:
                return await self._video(item, kinds, advance)  # Whatever its name says.
            except MienError as error:
                raise refusal if error.code is Code.UNSUPPORTED_VIDEO else error from None

    async def _picture(self, item: Input, kinds: set[Format]) -> Analysed:
        options = self._options.model_dump(include=set(Options.model_fields), exclude_defaults=True)
        if "openface" in kinds or self._overlay:
            options["include"] = [*self._options.include, "landmarks"]
        result = await self._client.analyze(item.path, **options)
        still = Still(item.name, self._provenance, result)
        exports = {kind: self._spooled(export(still, kind)) for kind in kinds}
        still.with_outlines = True
        outlined = self._spooled(export(still, "jsonl")) if self._overlay else None
        return Analysed(list(summary.of_picture(result)), exports, False, outlined)

    async def _video(
        self, item: Input, kinds: set[Format], advance: Callable[[Input, float], None]
    ) -> Analysed:
        client, exports = self._client, dict[Format, IO[bytes]]()
        options = self._options.model_dump(exclude_defaults=True)
        options["name"] = item.name[-MAX_NAME_CHARACTERS:]
        async with own_job(client, await client.submit(item.path, **options)) as job:
            job = await client.wait(job, lambda now: advance(item, now.progress))
            for kind in kinds:
                await client.download(job, file := self._spooled(()), kind)
                file.seek(0)
                exports[kind] = self._spooled(file) if self._renames else file
            if outlined := self._spooled(()) if self._overlay else None:
                await client.download(job, outlined, "jsonl", outline=True)
        return Analysed(list(summary.of_video(job)), exports, True, outlined)

    def _spooled(self, pieces: Iterable[bytes]) -> IO[bytes]:
        file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        for piece in pieces:
            for old, new in self._renames.items():
                piece = piece.replace(old, new)
            file.write(piece)
        return file


async def _baseline(client: AsyncClient, path: Path, *, mirrored: bool) -> Baseline:
    try:
        if path.suffix.lower() != ".json":
            return await client.baseline(path, mirrored=mirrored)
        return Baseline.model_validate(json.loads(await asyncio.to_thread(path.read_bytes)))
    except ValueError:
        detail = "This is not a baseline. Make one with POST /v1/baselines, or give a picture."
        raise MienError(Code.INVALID_OPTIONS, f"{path}: {detail}") from None
    except MienError as error:
        raise MienError(error.code, f"{path}: {error.detail}") from None


async def _draw(item: Input, lines: IO[bytes], to: Path, *, is_video: bool) -> None:
    from mien.cli.analyze.overlay import draw_picture, draw_video

    stop = threading.Event()
    lines.seek(0)
    errors.print(f"Drawing {shown(to)}")
    try:
        with whole(to) as draft:
            await asyncio.to_thread(
                draw_video if is_video else draw_picture, item.path, lines, draft, stop
            )
    finally:
        stop.set()
