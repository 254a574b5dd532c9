"""`mien train`."""

import asyncio
import tempfile
import zipfile
from pathlib import Path
from typing import IO, Any

from rich import box
from rich.table import Table
from rich.text import Text

from mien.cli.remote import (
    check_new,
    checked,
    console,
    finished,
    own_job,
    run_with_client,
    shown,
    whole,
)
from mien.cli.settings import Target
from mien.client import AsyncClient
from mien.client.asynchronous import printable
from mien.protocol import suffixes
from mien.protocol.options import TrainingOptions
from mien.protocol.recognizers import Report

MAX_LISTED = 10
MAX_CONFUSED = 10


def run_train(
    data: Path, output: Path | None, given: dict[str, Any], overwrite: bool, target: Target
) -> None:
    options, name = checked(TrainingOptions, given), data.resolve().stem
    output = output or (None if target.server else Path(f"{name}.mien"))
    check_new(filter(None, [output]), overwrite)

    async def work(client: AsyncClient) -> None:
        with tempfile.TemporaryFile() as archive:
            if data.is_dir():  # noqa: ASYNC240
                await asyncio.to_thread(_pack, data, archive)
            source = archive if archive.tell() else data
            job = await client.train(
                source,
                options.method,
                options.variant,
                name=printable(name),
                mirrored=options.mirrored,
            )
        async with own_job(client, job):
            job = await finished(client, job, "Training")
        assert job.report is not None
        assert job.recognizer is not None
        if output:
            with whole(output) as draft:
                await client.download_recognizer(job.recognizer, draft)
        _print_report(job.report)
        console.print(
            f"Use it with: mien analyze --recognizer {shown(output or job.recognizer)}",
            style="bold",
        )
        if target.server:
            console.print(f"On the server, its id is {job.recognizer}.")

    run_with_client(target, work)


def _pack(folder: Path, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        for path in sorted(folder.rglob("*")):
            wanted = path.suffix.lower() in suffixes.MEDIA | {".csv"}
            if (
                wanted
                and path.is_file()
                and not suffixes.is_hidden(name := path.relative_to(folder))
            ):
                archive.write(path, printable(f"data/{name.as_posix()}"))


def _print_report(report: Report) -> None:
    by = f"{report.subjects} subjects" if report.subjects else "files"
    method = " ".join(filter(None, [report.method, report.variant]))
    console.print(
        f"{method}: accuracy {report.accuracy:.1%}, kappa {report.kappa:.2f}", style="bold"
    )
    console.print(f"{report.examples} examples, cross-validated in {report.folds} folds of {by}")
    confused = (
        report.confusion.labels == list(report.classes) and len(report.classes) <= MAX_CONFUSED
    )
    table = Table("label", "examples", "precision", "recall", "F1", box=box.SIMPLE_HEAD)
    for label in report.confusion.labels * confused:
        table.add_column(Text(f"as {shown(label)}"))
    for at, (label, each) in enumerate(report.classes.items()):
        shares = (
            "-" if share is None else f"{share:.2f}"
            for share in (each.precision, each.recall, each.f1)
        )
        counts = report.confusion.counts[at] if confused else []
        table.add_row(Text(shown(label)), str(each.examples), *shares, *map(str, counts))
    console.print(table)
    if report.compared:
        console.print(
            "Kappa by method:", ", ".join(f"{n} {k:.2f}" for n, k in report.compared.items())
        )
    unused = [f"{file}: no face" for file in report.no_face] + [
        f"{s.file}: {s.reason}" for s in report.skipped
    ]
    more = [f"{len(unused) - MAX_LISTED} more files were left out."] * (len(unused) > MAX_LISTED)
    for line in unused[:MAX_LISTED] + more + report.warnings:
        console.print(shown(line), style="yellow")
