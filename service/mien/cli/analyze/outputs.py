"""Where results go: one file for all inputs, or a file for each. Nothing is replaced unasked."""

import csv
import json
import os
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from mien.cli.analyze.inputs import Input
from mien.cli.remote import check_new, refuse, whole
from mien.exports.formats import FORMATS
from mien.exports.tables import from_text
from mien.protocol import suffixes
from mien.protocol.jobs import Format
from mien.protocol.options import VideoOptions

JOINABLE = ("jsonl", "csv", "events")
VIDEO_ONLY = ("eaf", "html")
OVERLAY_PICTURES = (".jpg", ".jpeg", ".png", ".webp")


class Wanted(NamedTuple):
    outputs: list[str]
    formats: list[str]
    overlay: Path | None
    overwrite: bool
    skip_existing: bool


class Separate:
    """A file for each input."""

    def __init__(self, kind: Format, paths: dict[Input, Path], wanted: Wanted) -> None:
        self.kind, self.paths = kind, list(paths.values())
        self._due = {i: p for i, p in paths.items() if not (wanted.skip_existing and p.exists())}
        check_new(self._due.values(), wanted.overwrite, " or --skip-existing")

    def needs(self, item: Input) -> bool:
        return item in self._due

    def add(self, item: Input, export: IO[bytes]) -> None:
        with whole(self._due[item]) as draft, draft.open("wb") as file:
            shutil.copyfileobj(export, file)


class Joined:
    """One file, or standard output, to which each input's results are added whole."""

    def __init__(self, kind: Format, path: Path | None, wanted: Wanted) -> None:
        self.kind, self.paths = kind, [path] if path else []
        self._path = path
        self._heading: bytes | None = None
        self._done: set[str] = set()
        self._options: dict[str, Any] = {}
        """Those that made what the file holds."""
        if path and wanted.skip_existing and path.is_file():
            self._read(path)
        elif path:
            check_new([path], wanted.overwrite, " or --skip-existing")

    def needs(self, item: Input) -> bool:
        return not self._done or os.path.realpath(item.name) not in self._done

    def check(self, options: VideoOptions) -> None:
        given = options.model_dump(mode="json", exclude={"name", "recognizers"})
        if options.interval:  # Each video then has a baseline of its own.
            del given["baseline"]
        if other := [name for name in given if self._options.get(name, given[name]) != given[name]]:
            refuse(
                f"{self._path} was made with another {' and '.join(other)}. Use the same options, "
                "or another name."
            )

    def add(self, item: Input, export: IO[bytes]) -> None:
        heading = export.readline() if self.kind in ("csv", "events") else b""
        if self._heading not in (None, heading):
            raise OSError(
                0, "It has other columns: use the same options as before", str(self._path)
            )
        lines: Iterable[bytes] = export
        if self.kind == "jsonl":
            lines = (
                b'{"file":%s,%s' % (json.dumps(item.name).encode(), line[1:]) for line in export
            )
        fresh, self._heading = self._heading is None, heading
        if self._path is None:
            _write(sys.stdout.buffer, heading * fresh, lines)
        elif fresh:
            with whole(self._path) as draft, draft.open("wb") as file:
                _write(file, heading, lines)
        else:
            size = self._path.stat().st_size
            try:
                with self._path.open("ab") as file:
                    _write(file, b"", lines)
            except BaseException:
                os.truncate(self._path, size)
                raise

    def _read(self, path: Path) -> None:
        with path.open("rb") as file:
            self._heading = file.readline() if self.kind != "jsonl" else b""
            try:
                if self.kind == "jsonl":
                    rows = ((row["file"], row.get("provenance")) for row in map(json.loads, file))
                else:
                    table = filter(None, csv.reader(map(bytes.decode, file)))
                    rows = ((from_text(row[0]), row[-1] and json.loads(row[-1])) for row in table)
                for name, provenance in rows:
                    if provenance:  # An input's first row has it.
                        self._done.add(os.path.realpath(name))
                        self._options |= provenance["options"]
            except (ValueError, LookupError, TypeError, csv.Error):
                refuse(f"{path} is not as mien analyze wrote it. Choose another name.")


Output = Separate | Joined


def plan(inputs: list[Input], wanted: Wanted) -> list[Output]:
    known = [kind for kind in FORMATS if kind in map(str.lower, wanted.formats)]
    if len(known) < len(set(map(str.lower, wanted.formats))):
        refuse(f"--format must be one of {', '.join(FORMATS)}.")
    places = wanted.outputs or ["-"] * bool(known)
    outputs = [output for place in places for output in _outputs(place, known, inputs, wanted)]
    if unused := [kind for kind in known if kind not in [output.kind for output in outputs]]:
        refuse(f"No -o takes the format {unused[0]}. Add a name or a folder for it.")
    if overlay := wanted.overlay:
        allowed = (".mp4",) if inputs[0].is_video else OVERLAY_PICTURES
        if len(inputs) > 1 or overlay.suffix.lower() not in allowed:
            refuse(
                f"--overlay takes one input, and here a name that ends in {' or '.join(allowed)}."
            )
        check_new([overlay], wanted.overwrite or wanted.skip_existing)
    paths = [path for output in outputs for path in output.paths] + list(filter(None, [overlay]))
    uses = Counter([*(path.resolve() for path in paths), *{item.path.resolve() for item in inputs}])
    if clash := next((path for path in paths if uses[path.resolve()] > 1), None):
        refuse(f"{clash} would be written twice, or is an input. Choose another name.")
    return outputs


def _outputs(
    place: str, known: list[Format], inputs: list[Input], wanted: Wanted
) -> Iterator[Output]:
    path = Path(place)
    if place != "-" and (place.endswith(("/", os.sep)) or path.is_dir() or not path.suffix):
        for kind in known or ["csv"]:
            fitting = [item for item in inputs if kind not in VIDEO_ONLY or item.is_video]
            paths = {item: path / f"{item.within}{FORMATS[kind].suffix}" for item in fitting}
            yield Separate(kind, paths, wanted)
        return
    guessed = _guess(path, inputs)
    chosen = len(known) == 1 and (len(wanted.outputs) <= 1 or not guessed)
    kind = known[0] if chosen else guessed or "jsonl"
    if (place == "-" and len(known) > 1) or (place != "-" and not guessed and len(known) != 1):
        refuse(
            f"Cannot tell the format of {place}. End it in .csv, .jsonl, .eaf or .html, or "
            "add one --format."
        )
    if kind in VIDEO_ONLY and any(
        item.path.suffix.lower() in suffixes.IMAGES for item in inputs[:1]
    ):
        refuse(f"The format {kind} is for videos. For pictures, use csv or jsonl.")
    if kind not in JOINABLE and len(inputs) > 1:
        refuse(f"The format {kind} holds one input. Name a folder: -o results/ --format {kind}")
    if kind in JOINABLE or place == "-":
        yield Joined(kind, None if place == "-" else path, wanted)
    else:
        yield Separate(kind, {inputs[0]: path}, wanted)


def _guess(path: Path, inputs: list[Input]) -> Format | None:
    name = f".{path.name.lower()}"
    if name.endswith(".json") and len(inputs) == 1 and not inputs[0].is_video:
        return "jsonl"  # One line is a JSON file.
    fitting = [kind for kind in FORMATS if name.endswith(FORMATS[kind].suffix)]
    return max(fitting, key=lambda kind: len(FORMATS[kind].suffix), default=None)


def _write(file: IO[bytes], heading: bytes, lines: Iterable[bytes]) -> None:
    file.write(heading)
    file.writelines(lines)
    file.flush()
