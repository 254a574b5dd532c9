"""A video job's results, in SQLite: written with its checkpoints, and read back piece by piece."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, msgpack

from mien.exports.recording import Frame, Recording
from mien.gateway.flow import Ledger
from mien.protocol.jobs import Job
from mien.protocol.mail import Answer
from mien.protocol.stream import Summary

SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA user_version = 1;
CREATE TABLE IF NOT EXISTS frames (number INTEGER PRIMARY KEY, time REAL, json TEXT, outlines BLOB);
CREATE TABLE IF NOT EXISTS events (start REAL, face INTEGER, name TEXT, json TEXT);
CREATE INDEX IF NOT EXISTS events_in_order ON events (start, face);
CREATE INDEX IF NOT EXISTS events_by_face ON events (face, name, start);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value BLOB);
"""
CACHE_KB = 256
ANALYSED = """json GLOB '{"type":"frame"*'"""


class _Events(Struct):
    events: list[dict[str, Any]] = []


class _Progress(Struct):
    made_by: str
    ledger: Ledger


_events_in = msgspec.json.Decoder(_Events).decode


class ResultsWriter:
    def __init__(self, path: Path, made_by: str) -> None:
        """Carries on from the file's last checkpoint, if the same code and models made it."""
        self._database = sqlite3.connect(path, check_same_thread=False)
        self._made_by, self.ledger = made_by, Ledger()
        try:
            self._database.executescript(f"{SCHEMA} PRAGMA cache_size = -{CACHE_KB};")
            note = _note(self._database, "progress")
            if note and msgpack.decode(note)["made_by"] == made_by:
                self.ledger = msgpack.decode(note, type=_Progress).ledger
            else:
                self._database.executescript("DELETE FROM frames; DELETE FROM events;")
        except BaseException:
            self.close()
            raise

    def add(self, answers: Sequence[Answer], ledger: Ledger) -> None:
        with self._database:
            self._insert(answers, "progress", msgpack.encode(_Progress(self._made_by, ledger)))

    def finish(self, answers: Sequence[Answer], summary: Summary) -> None:
        """The events that were still open join the last frame's, so that no export lacks them."""
        with self._database:
            self._insert(
                answers, "summary", summary.model_copy(update={"events": []}).model_dump_json()
            )
            self._insert_events(summary.events)
            self._database.execute("DELETE FROM notes WHERE name = 'progress'")
            query = f"SELECT number, json FROM frames WHERE {ANALYSED} ORDER BY number DESC"
            number, text = self._database.execute(query).fetchone()
            last = msgspec.json.decode(text)
            last["events"] += summary.events
            update = "UPDATE frames SET json = ? WHERE number = ?"
            self._database.execute(update, (msgspec.json.encode(last).decode(), number))

    def failed_between(self) -> tuple[float, float]:
        query = f"SELECT min(time), max(time) FROM frames WHERE NOT {ANALYSED}"
        first, last = self._database.execute(query).fetchone()
        return first, last

    def close(self) -> None:
        self._database.close()

    def _insert(self, answers: Sequence[Answer], note: str, value: bytes | str) -> None:
        rows = ((each.index, each.time, each.text, each.data) for each in answers)
        self._database.executemany("INSERT OR REPLACE INTO frames VALUES (?, ?, ?, ?)", rows)
        self._insert_events([event for each in answers for event in _events_in(each.text).events])
        self._database.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (note, value))

    def _insert_events(self, events: Sequence[Any]) -> None:
        rows = (
            (e["start"], e["face"], e.get("unit", e["kind"]), msgspec.json.encode(e).decode())
            for e in events
        )
        self._database.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", rows)


class StoredRecording(Recording):
    def __init__(self, path: Path, job: Job, *, emotion: bool) -> None:
        address = f"{path.resolve().as_uri()}?immutable=1"
        self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
        self._database.execute(f"PRAGMA cache_size = -{CACHE_KB}")
        summary = Summary.model_validate_json(_note(self._database, "summary"))
        assert job.provenance is not None
        name, duration = job.name, job.duration or 0
        super().__init__(name, job.provenance, summary, duration, job.warnings, emotion=emotion)

    def close(self) -> None:
        self._database.close()

    def _frames(self) -> Iterator[Frame]:
        rows = self._database.execute("SELECT json, time, outlines FROM frames ORDER BY number")
        return map(Frame._make, rows)

    def _events(self, face: int | None, name: str | None) -> Iterator[str]:
        # The plus makes SQLite walk the index by start, and so sort nothing in memory.
        among = "face = :face AND name = :name" if name else "+face = :face" if face else "1"
        query = f"SELECT json FROM events WHERE {among} ORDER BY start, face"
        return (text for (text,) in self._database.execute(query, {"face": face, "name": name}))


def _note(database: sqlite3.Connection, name: str) -> Any:
    row = database.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
    return row and row[0]
