"""Reading a CSV of labels: a `file` column, and a column for each action unit."""

import csv
import io
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

DELIMITERS = ",;\t|"
FILE_HEADINGS = ("file", "filename", "image", "path")
UNIT_HEADING = re.compile(r"au0*(\d{1,2})")
UNKNOWN = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"}
UNKNOWN_NUMBERS = (9, 999)
"""What BP4D and EmotioNet write for a unit that could not be coded."""
WORDS = {"false": 0, "no": 0, "true": 1, "yes": 1, "a": 1, "b": 2, "c": 3, "d": 4, "e": 5}
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_BYTES = 256 * 2**20


class SheetError(Exception):
    """The message names the line and the fix."""


class LabelSheet(NamedTuple):
    keys: list[str]
    """Such as `AU06`."""
    rows: dict[Path, list[float]]
    """Each picture's values, from 0 to 5, or NaN."""


def read_sheet(path: Path, folder: Path) -> LabelSheet:
    if path.stat().st_size > MAX_BYTES:
        raise SheetError(f"{path} is over {MAX_BYTES // 2**20} MB. Score it in parts.")
    lines = rows_from_heading(
        path.read_bytes(), lambda names: any(map(UNIT_HEADING.fullmatch, names))
    )
    if not lines:
        raise SheetError(f"{path} has no heading line. It needs one like: file,AU01,AU02,AU12")
    (_, heading), *body = lines
    names = [plain_heading(cell) for cell in heading]
    file_column = next(names.index(name) for name in FILE_HEADINGS if name in names)
    units = {
        at: f"AU{int(m[1]):02}"
        for at, name in enumerate(names)
        if (m := UNIT_HEADING.fullmatch(name))
    }
    if len(set(units.values())) < len(units):
        raise SheetError(f"{path} has two columns for one action unit. Keep one.")
    files, rows = _Files(folder), dict[Path, list[float]]()
    for number, cells in body:
        where = f"{path}, line {number}"
        if len(cells) <= max(file_column, *units) or any(cells[len(heading) :]):
            raise SheetError(f"{where} has {len(cells)} cells, but the heading has {len(heading)}.")
        picture = files.find(cells[file_column], where)
        if picture in rows:
            raise SheetError(f"{where}: {cells[file_column]!r} is listed twice. Keep one line.")
        rows[picture] = [_value(cells[at], f"{where}, {key}") for at, key in units.items()]
    if not rows:
        raise SheetError(f"{path} lists no picture.")
    return LabelSheet(list(units.values()), rows)


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def plain_heading(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()


def rows_from_heading(
    data: bytes, has_labels: Callable[[list[str]], bool]
) -> list[tuple[int, list[str]]]:
    """The numbered rows from the heading on, without blank ones, by the delimiter that fits."""
    text = str(
        charset_normalizer.from_bytes(data, threshold=1, cp_isolation=ENCODINGS).best() or ""
    )
    for delimiter in DELIMITERS:
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True
        )
        rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        try:
            for number, cells in rows:
                names = [plain_heading(cell) for cell in cells]
                if set(names) & set(FILE_HEADINGS) and has_labels(names):
                    return [
                        (number, cells),
                        *(row for row in rows if any(row[1]) and row[1] != cells),
                    ]
        except csv.Error as error:
            raise SheetError(f"Line {reader.line_num} is not CSV ({error}).") from None
    return []


def _value(cell: str, where: str) -> float:
    word = cell.lower()
    if word in UNKNOWN:
        return math.nan
    try:
        value = float(WORDS[word] if word in WORDS else word.replace(",", "."))
    except ValueError:
        value = -1
    if value in UNKNOWN_NUMBERS:
        return math.nan
    if not 0 <= value <= 5:
        raise SheetError(f"{where}: {cell!r} is no label. Use 0 to 5, A to E, or leave it empty.")
    return value


class _Files:
    """Finds files as a sheet from another system names them: any case, either slash."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in folder.rglob("*"):
            self._by_name[fold(path.relative_to(folder).as_posix())].append(path)

    def find(self, name: str, where: str) -> Path:
        relative = name.replace("\\", "/").removeprefix("./")
        exact = self._folder / relative
        matches = [exact] if exact.is_file() else self._by_name.get(fold(relative), [])
        if len(matches) != 1 or not matches[0].is_file():
            raise SheetError(f"{where}: no single file in {self._folder} is named {name!r}.")
        return matches[0]
