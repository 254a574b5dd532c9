"""The files that the user has named, or that lie in the folders named."""

import os
from pathlib import Path
from typing import NamedTuple

from mien.client.asynchronous import printable
from mien.protocol import suffixes


class Input(NamedTuple):
    path: Path
    within: Path
    """Its path below the folder that was named, or else its bare name."""
    size: int

    @property
    def name(self) -> str:
        return printable(self.path.as_posix())

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in suffixes.VIDEOS


def gather(paths: list[Path], ours: Path | None) -> tuple[list[Input], list[str]]:
    """The inputs, and what is wrong with those paths that give none. `ours` is an output."""
    found: dict[Path, Input] = {}
    faults: list[str] = []

    def unreadable(error: OSError) -> None:
        faults.append(f"{error.filename}: {error.strerror}")

    for path in paths:
        files = [(path, Path(path.name))]
        if path.is_dir():
            walk = os.walk(path, onerror=unreadable)
            below = sorted(
                Path(folder, name).relative_to(path) for folder, _, names in walk for name in names
            )
            media = (each for each in below if each.suffix.lower() in suffixes.MEDIA)
            files = [(path / each, each) for each in media if not suffixes.is_hidden(each)]
            files = [pair for pair in files if not ours or pair[0].resolve() != ours.resolve()]
            faults += [f"{path}: no images or videos are in it"] * (not files)
        for file, within in files:
            try:
                found.setdefault(file.absolute(), Input(file, within, file.stat().st_size))
            except OSError as error:
                faults.append(f"{file}: {error.strerror}")
    return list(found.values()), faults
