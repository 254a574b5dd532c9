"""The files that the user has named, or that lie in the folders named."""

import os
from pathlib import Path
from typing import NamedTuple

from mien.client.asynchronous import printable
from mien.protocol import suffixes


class Input(NamedTuple):
    path: Path
    size: int

    @property
    def name(self) -> str:
        return printable(self.path.as_posix())

    @property
    def within(self) -> Path:
        """Its path from here, without any `..`: the same however it was named."""
        here, whole = Path.cwd(), Path(os.path.abspath(self.path))  # noqa: PTH100
        shared = next((each for each in whole.parents if here.is_relative_to(each)), None)
        return whole.relative_to(shared or whole.anchor)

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
        files = [path]
        if path.is_dir():
            walk = os.walk(path, onerror=unreadable)
            below = sorted(
                Path(folder, name).relative_to(path) for folder, _, names in walk for name in names
            )
            media = (each for each in below if each.suffix.lower() in suffixes.MEDIA)
            files = [path / each for each in media if not suffixes.is_hidden(each)]
            files = [file for file in files if not ours or file.resolve() != ours.resolve()]
            faults += [f"{path}: no images or videos are in it"] * (not files)
        for file in files:
            try:
                item = Input(file, file.stat().st_size)
                if file.is_file():
                    found.setdefault(file.resolve(), item)
                else:
                    faults.append(f"{file}: a pipe or a device cannot be read. Save it to a file.")
            except OSError as error:
                faults.append(f"{file}: {error.strerror}")
    return list(found.values()), faults
