"""Lay faces out on numbered sheets for labelling, and collect the answers.

python -m training.sheets draw DATA faces.txt FOLDER
python -m training.sheets collect FOLDER training/labels/ROUND.csv
"""

import argparse
import csv
import re
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from training import sources

COLUMNS, ROWS, CELL_PX = 4, 3, 317
PER_SHEET = COLUMNS * ROWS
ANSWER = re.compile(r"(\d+):\s*((?:(?:\d+\+?|[ULX])\s*)+)")


def draw(data: Path, faces: list[str], folder: Path) -> None:
    """Write sheet_000.png onward. A face's number is its line in faces.txt, from 0."""
    folder.mkdir(parents=True)
    (folder / "faces.txt").write_text("\n".join(faces))
    font = ImageFont.load_default(22)
    for first in range(0, len(faces), PER_SHEET):
        sheet = Image.new("RGB", (COLUMNS * CELL_PX, ROWS * CELL_PX))
        pen = ImageDraw.Draw(sheet)
        for cell, face in enumerate(faces[first : first + PER_SHEET]):
            x, y = cell % COLUMNS * CELL_PX, cell // COLUMNS * CELL_PX
            size = (CELL_PX - 4, CELL_PX - 4)
            sheet.paste(sources.picture(data, face).resize(size, Image.Resampling.BICUBIC), (x, y))
            pen.rectangle((x, y, x + 58, y + 26), "black")
            pen.text((x + 3, y), str(first + cell), "yellow", font)
        sheet.save(folder / f"sheet_{first // PER_SHEET:03}.png", compress_level=1)


def collect(folder: Path, out: Path) -> None:
    """Join the `NUMBER: CODES` lines of the folder's answers_*.txt to their faces."""
    faces = (folder / "faces.txt").read_text().split()
    codes: dict[int, str] = {}
    for path in sorted(folder.glob("answers_*.txt")):
        for line in filter(None, map(str.strip, path.read_text().splitlines())):
            if not (match := ANSWER.fullmatch(line)):
                raise SystemExit(f"{path}: expected a line like '17: 6 12+ 25', found {line!r}")
            codes[int(match[1])] = " ".join(match[2].split())
    with out.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["face", "codes"])
        writer.writerows((faces[number], codes[number]) for number in sorted(codes))
    print(f"{len(codes)} of {len(faces)} faces are labelled")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["draw", "collect"])
    parser.add_argument("paths", type=Path, nargs="+")
    args = parser.parse_args()
    if args.action == "draw":
        data, faces, folder = args.paths
        draw(data, faces.read_text().split(), folder)
    else:
        collect(*args.paths)


if __name__ == "__main__":
    main()
