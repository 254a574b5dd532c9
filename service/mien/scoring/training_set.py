"""Reading a training set: a zip of pictures or clips, with `labels.csv` or a folder for each label.

Nothing is extracted, so no name in the zip is ever used as a path.
"""

import re
import unicodedata
import zipfile
import zlib
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from mien.protocol import suffixes
from mien.protocol.limits import MAX_ARCHIVE_BYTES, MAX_EXAMPLES, MAX_IMAGE_BYTES
from mien.protocol.recognizers import MAX_LABEL_CHARACTERS, check_classes
from mien.scoring.label_sheet import (
    FILE_HEADINGS,
    UNKNOWN,
    SheetError,
    fold,
    plain_heading,
    rows_from_heading,
)

SHEET = "labels.csv"
LABEL_HEADINGS = ("label", "labels", "class")
SUBJECT_HEADINGS = ("subject", "subjectid", "person", "participant")
MAX_SHEET_BYTES = 32 * 2**20
MAX_NAMED = 5
UNIT = re.compile(r"(?:au)?\s*[lr]?0*(\d{1,2})[a-e]?")
SPREADSHEET_ERROR = re.compile(r"#.*[!?]")
NO_UNITS = ("0", "neutral", "none")
BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""Python expands the other methods without a limit."""
UTF8_FLAG, ENCRYPTED_FLAG = 0x800, 0x1


class Entry(NamedTuple):
    file: str
    label: str
    subject: str
    member: zipfile.ZipInfo


class TrainingSet:
    def __init__(self, path: Path, method: str) -> None:
        """Raises SheetError, or MienError for too few examples. Call `close` when done."""
        try:
            self._zip = zipfile.ZipFile(path)
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            raise SheetError(
                "This is not a whole zip file. Zip the folder, and send that."
            ) from None
        self.skipped: list[tuple[str, str]] = []
        try:
            self._prepare(method)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._zip.close()

    def read(self, entry: Entry) -> bytes:
        return self._read(entry.file, entry.member, MAX_IMAGE_BYTES)

    def _prepare(self, method: str) -> None:
        members = _members(self._zip)
        sheets = [name for name in members if fold(PurePosixPath(name).name) == SHEET]
        if len(sheets) > 1:
            raise SheetError(f"The zip has several sheets ({_some(sheets)}). Keep one.")
        entries = self._from_sheet(sheets[0], members) if sheets else _from_folders(members)
        if (
            len(entries) > MAX_EXAMPLES
            or sum(e.member.file_size for e in entries) > MAX_ARCHIVE_BYTES
        ):
            limit = f"{MAX_EXAMPLES:,} files or {MAX_ARCHIVE_BYTES // 2**30} GB"
            raise SheetError(f"The training set is over the limit of {limit}.")
        entries = self._of_one_kind(sorted(entries, key=lambda entry: fold(entry.file)), method)
        self.has_subjects = any(entry.subject for entry in entries)
        if nameless := [entry.file for entry in entries if self.has_subjects and not entry.subject]:
            raise SheetError(f"Some files have a subject, but not {_some(nameless)}. Give all one.")
        labels, self.units = _canonical([entry.label for entry in entries])
        self.entries = [e._replace(label=label) for e, label in zip(entries, labels, strict=True)]
        if not self.units:
            check_classes(labels, "in the training set")

    def _of_one_kind(self, entries: list[Entry], method: str) -> list[Entry]:
        is_clip = [PurePosixPath(entry.file).suffix.lower() in suffixes.VIDEOS for entry in entries]
        self.clips = method == "svm-hmm" or (method == "auto" and 2 * sum(is_clip) > len(entries))
        takes = f"The method {method!r} takes {'clips' if self.clips else 'pictures'}"
        kept = []
        for entry, clip in zip(entries, is_clip, strict=True):
            if clip != self.clips and not entry.file.lower().endswith(".gif"):
                self.skipped.append((entry.file, f"{takes}."))
            elif not 0 < entry.member.file_size <= MAX_IMAGE_BYTES:
                self.skipped.append(
                    (entry.file, f"It is empty, or over {MAX_IMAGE_BYTES // 2**20} MB.")
                )
            else:
                kept.append(entry)
        if not kept:
            fitting = "default" if self.clips else "svm-hmm"
            raise SheetError(f"{takes}, and the set has none. Try the method `{fitting}`.")
        return kept

    def _read(self, name: str, member: zipfile.ZipInfo, limit: int) -> bytes:
        if member.flag_bits & ENCRYPTED_FLAG or member.compress_type not in BOUNDED:
            raise SheetError(f"{name!r} is encrypted, or not deflated. Send a plain zip.")
        if member.file_size > limit:
            raise SheetError(f"{name!r} is over {limit // 2**20} MB.")
        try:
            with self._zip.open(member) as file:
                return file.read(member.file_size)
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OSError):
            raise SheetError(f"{name!r} is damaged in the zip. Zip the folder again.") from None

    def _from_sheet(self, sheet: str, members: dict[str, zipfile.ZipInfo]) -> list[Entry]:
        data = self._read(sheet, members[sheet], MAX_SHEET_BYTES)
        lines = rows_from_heading(data, lambda names: bool(set(names) & set(LABEL_HEADINGS)))
        if len(lines) < 2:
            raise SheetError(
                f"{SHEET} needs the heading file,label (and subject), and a line for each file."
            )
        (_, heading), *body = lines
        names = [plain_heading(cell) for cell in heading]
        columns = [
            next((names.index(name) for name in options if name in names), len(names))
            for options in (FILE_HEADINGS, LABEL_HEADINGS, SUBJECT_HEADINGS)
        ]
        finder, entries, missing = _Finder(members, sheet), dict[str, Entry](), []
        for number, cells in body:
            where = f"{SHEET}, line {number}"
            if any(cells[len(heading) :]):
                raise SheetError(
                    f"{where} has {len(cells)} cells, but the heading has {len(heading)}."
                )
            file, label, subject = ((cells + [""] * (len(heading) + 1))[at] for at in columns)
            if not file or not label:
                raise SheetError(
                    f"{where} lacks its file or its label. For no action unit, write 0."
                )
            if (name := finder.find(file, where)) is None:
                missing.append(f"{file} (line {number})")
                continue
            entry = Entry(
                name.removeprefix(finder.folder), _tidy(label), _subject(subject), members[name]
            )
            if entries.setdefault(name, entry) != entry:
                raise SheetError(f"{where}: {file!r} is listed twice, differently. Keep one line.")
        if missing:
            raise SheetError(f"{SHEET} lists {len(missing)} missing file(s): {_some(missing)}.")
        return list(entries.values())


class _Finder:
    """Finds a file as a sheet names it: any case, either slash, with folders added or left out."""

    def __init__(self, members: dict[str, zipfile.ZipInfo], sheet: str) -> None:
        self._members, self.folder = members, sheet[: -len(SHEET)]
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for name in members:
            self._by_name[fold(name).rpartition("/")[2]].append(name)
        self._by_path: dict[str, list[str]] = defaultdict(list)
        for name in members:
            self._by_path[fold(name)].append(name)

    def find(self, file: str, where: str) -> str | None:
        path = file.replace("\\", "/").removeprefix("./")
        if self.folder + path in self._members:
            return self.folder + path
        folded = f"/{fold(path)}"
        matches = self._by_path.get(fold(self.folder + path)) or [
            name
            for name in self._by_name.get(folded.rpartition("/")[2], [])
            if f"/{fold(name)}".endswith(folded)
            or folded.endswith(f"/{fold(name.removeprefix(self.folder))}")
        ]
        if len(matches) > 1:
            raise SheetError(
                f"{where}: {file!r} could be any of {_some(matches)}. Give its folder."
            )
        return matches[0] if matches else None


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    members = {}
    for member in archive.infolist():
        name = member.filename.replace("\\", "/").removeprefix("./")
        if not member.flag_bits & UTF8_FLAG:  # macOS writes UTF-8 without saying so.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        if not name.endswith("/") and not suffixes.is_hidden(PurePosixPath(name)):
            members[name] = member
    return members


def _from_folders(members: dict[str, zipfile.ZipInfo]) -> list[Entry]:
    paths = {
        name: PurePosixPath(name).parts
        for name in members
        if PurePosixPath(name).suffix.lower() in suffixes.MEDIA
    }
    if not paths:
        raise SheetError("The zip has no pictures or clips.")
    top = 0
    while (
        min(map(len, paths.values())) > top + 2
        and len({parts[top] for parts in paths.values()}) == 1
    ):
        top += 1
    if loose := [name for name, parts in paths.items() if len(parts) < top + 2]:
        raise SheetError(
            f"The zip has no {SHEET}, and {_some(loose)} is in no label's folder. Add a {SHEET} "
            "with the columns file and label, or put each label's files in a folder of that name."
        )
    return [
        Entry("/".join(parts[top:]), parts[top], "", members[name]) for name, parts in paths.items()
    ]


def _canonical(labels: list[str]) -> tuple[list[str], bool]:
    """One spelling for each label, and whether they are action units. Bare numbers are classes."""
    if long := [label[:20] for label in labels if len(label) > MAX_LABEL_CHARACTERS]:
        raise SheetError(f"The label {long[0]!r}... is over {MAX_LABEL_CHARACTERS} characters.")
    parsed = {label: _units(label) for label in set(labels)}
    if not any(
        units and ("+" in label or "au" in label.lower()) for label, units in parsed.items()
    ):
        spellings: dict[str, str] = {}
        for label, _ in sorted(Counter(labels).items(), key=lambda pair: (-pair[1], pair[0])):
            spellings.setdefault(fold(label), label)
        return [spellings[fold(label)] for label in labels], False
    if words := sorted(label for label, units in parsed.items() if units is None):
        raise SheetError(f"Some labels are action units, but not {_some(words)}. Use one kind.")
    return [parsed[label] or "" for label in labels], True


def _units(label: str) -> str | None:
    if label.lower() in NO_UNITS:
        return "0"
    found = [UNIT.fullmatch(part.strip()) for part in label.lower().split("+")]
    numbers = sorted({int(match[1]) for match in found if match})
    return "+".join(map(str, numbers)) if all(found) else None


def _tidy(cell: str) -> str:
    """pandas and spreadsheets write 12 as 12.0 in a column that has a gap."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", cell))


def _subject(cell: str) -> str:
    """Two spellings of one subject would put that person on both sides of a fold."""
    name = fold(_tidy(cell))
    with suppress(ValueError):
        name = f"{float(name):.17g}"
    return "" if name in UNKNOWN or SPREADSHEET_ERROR.fullmatch(name) else name


def _some(names: list[str]) -> str:
    return ", ".join(repr(name[:100]) for name in names[:MAX_NAMED]) + ", ..." * (
        len(names) > MAX_NAMED
    )
