"""`mien score`: a folder of pictures through the embedded service, against the user's labels."""

import asyncio
import csv
import json
import sys
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from mien.cli.process import embedded, run_event_loop
from mien.cli.settings import WorkerSettings
from mien.gateway.session import Wishes, ask
from mien.gateway.switchboard import Switchboard
from mien.protocol.errors import MienError, check_image_bytes
from mien.protocol.facs import ACTION_UNITS
from mien.protocol.mail import Setup
from mien.protocol.options import Options
from mien.protocol.results import Face
from mien.scoring.label_sheet import SheetError, read_sheet
from mien.scoring.table import readings, score_rows


def run_score(folder: Path, labels: Path, present_from: float, settings: WorkerSettings) -> None:
    try:
        sheet = read_sheet(labels, folder)
    except (SheetError, OSError) as error:
        sys.exit(str(error))
    known = {unit.key for unit in ACTION_UNITS}
    keys = [key for key in sheet.keys if key in known]
    if others := [key for key in sheet.keys if key not in known]:
        print(f"Left out, as Mien does not measure them: {', '.join(others)}", file=sys.stderr)
    if not keys:
        sys.exit("No column is left to score.")
    faces = run_event_loop(_largest_faces(list(sheet.rows), settings))
    if faces:
        values = np.array([sheet.rows[path] for path in faces])[:, np.isin(sheet.keys, keys)]
        rows = score_rows(keys, values, readings(list(faces.values()), keys), present_from)
        csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
    missed = sum(face is None for face in faces.values())
    print(f"Scored {len(faces)} pictures; no face was found in {missed}.", file=sys.stderr)
    if unread := len(sheet.rows) - len(faces):
        sys.exit(f"{unread} files could not be read, and are left out.")


async def _largest_faces(paths: list[Path], settings: WorkerSettings) -> dict[Path, Face | None]:
    """Files that cannot be read are reported, and left out."""
    faces, console = {}, Console(stderr=True)
    async with embedded(settings) as board:
        for path in track(
            paths, "Analysing", console=console, transient=True, disable=not console.is_terminal
        ):
            try:
                faces[path] = await _largest_face(board, path)
            except (MienError, OSError) as error:
                print(f"{path}: {error}", file=sys.stderr)
    return faces


async def _largest_face(board: Switchboard, path: Path) -> Face | None:
    check_image_bytes((await asyncio.to_thread(path.stat)).st_size)
    result = await ask(
        board,
        Setup("still", "waiting"),
        await asyncio.to_thread(path.read_bytes),
        Wishes.plain(Options(max_faces=1)),
    )
    return next(iter(json.loads(result)["faces"]), None)
