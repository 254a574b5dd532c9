"""`mien map`."""

from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from mien.cli.remote import (
    check_new,
    checked,
    console,
    finished,
    own_job,
    refuse,
    run_with_client,
    shown,
    whole,
)
from mien.cli.settings import Target
from mien.client import AsyncClient
from mien.protocol.recognizers import Category, MapEdit


def run_map(
    source: str,
    outputs: list[Path],
    options: dict[str, bool],
    changes: dict[str, Any],
    overwrite: bool,
    target: Target,
) -> None:
    path, edit = Path(source), checked(MapEdit, changes)
    is_file, is_map_file = path.is_file(), path.suffix.lower() == ".mien"
    if not is_file and not target.server:
        refuse(f"There is no file {source}.")
    if not outputs and is_file:
        outputs = [Path(f"{path.stem}.html"), Path(f"{path.stem}.mien")]
        outputs = [path.with_suffix(".html"), path] if is_map_file else outputs
    if odd := [each for each in outputs if each.suffix.lower() not in (".html", ".mien")]:
        refuse(f"{odd[0]}: name the page .html, or the recognizer .mien.")
    if is_map_file and path in outputs and not overwrite:
        refuse(f"This would change {path} and its page. Add --overwrite, or name copies with -o.")
    check_new(outputs, overwrite)

    async def work(client: AsyncClient) -> None:
        name, categories = source, None
        if is_file and is_map_file:
            name = (await client.upload_recognizer(path)).id
        elif is_file:
            async with own_job(client, await client.map(path, **options)) as job:
                job = await finished(client, job, "Mapping")
            name, categories = job.recognizer or "", job.categories
        if categories is None or edit != MapEdit():
            categories = (await client.edit_map(name, **edit.model_dump())).categories
        for output in outputs:
            with whole(output) as draft:
                await client.download_recognizer(
                    name, draft, "map" if output.suffix.lower() == ".html" else "file"
                )
        _print_categories(categories or [])
        for line in [f"Wrote {shown(o)}" for o in outputs] + [
            f"On the server, its id is {name}."
        ] * bool(target.server):
            console.print(line)

    run_with_client(target, work)


def _print_categories(categories: list[Category]) -> None:
    table = Table("id", "name", "share", "typical units", "seen at, s", box=box.SIMPLE_HEAD)
    for each in categories:
        times = " ".join(f"{moment.time:.1f}" for moment in each.frames)
        table.add_row(
            str(each.id),
            Text(shown(each.name)),
            f"{each.share:.0%}",
            " ".join([*each.action_units, *[f"({each.hidden} face hidden)"] * bool(each.hidden)]),
            times,
        )
    console.print(table)
