"""The public face sets, read straight from their zips."""

import argparse
import csv
import io
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

FRAMED_SIDE_PX = 192
FRAME_BORDER_PX = 48
FRAME_GREY = (128, 128, 128)


@cache
def archive(data: Path, name: str) -> zipfile.ZipFile:
    return zipfile.ZipFile(data / f"{name}.zip")


def rows(data: Path, name: str) -> list[dict[str, str]]:
    """The rows of a set's labels.csv, each with a `face` key that `picture` accepts."""
    text = archive(data, name).read("labels.csv").decode()
    return [{**row, "face": f"{name}/{row['file']}"} for row in csv.DictReader(io.StringIO(text))]


def encoded(data: Path, face: str) -> bytes:
    """The file behind a name such as `fairface/10.webp`."""
    name, file = face.split("/", 1)
    return archive(data, name).read(file)


def picture(data: Path, face: str) -> Image.Image:
    return Image.open(io.BytesIO(encoded(data, face))).convert("RGB")


def framed(data: Path, face: str) -> NDArray[np.uint8]:
    """A FER+ or FairFace crop as a small photo with a grey margin: (288, 288, 3) RGB."""
    resized = picture(data, face).resize((FRAMED_SIDE_PX,) * 2, Image.Resampling.BICUBIC)
    return np.asarray(ImageOps.expand(resized, FRAME_BORDER_PX, FRAME_GREY))


def training_rows(data: Path) -> list[dict[str, str]]:
    """FairFace, and the training part of FER+. Nothing under training/ reads a dev set."""
    return rows(data, "fairface") + [r for r in rows(data, "ferplus") if r["split"] == "train"]


def arguments(description: str) -> argparse.ArgumentParser:
    """Every step takes the folder of data sets, and the folder for files between steps."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    return parser


def folders(description: str) -> tuple[Path, Path]:
    """The two folders, for a step with no other argument."""
    args = arguments(description).parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    return args.data, args.work


def london_pairs(data: Path) -> list[tuple[str, str]]:
    """Each London person's neutral and smiling face. For benchmarks only."""
    neutral = sorted(name for name in archive(data, "london").namelist() if "neutral" in name)
    return [(f"london/{name}", f"london/{name.replace('neutral', 'smiling')}") for name in neutral]
