"""The docs' examples run, and their tables follow the code."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
import typer
from pydantic import TypeAdapter

from benchmarks import processes
from mien.cli.main import app
from mien.protocol.errors import Code
from mien.protocol.events import Event
from mien.protocol.facs import ACTION_UNITS
from mien.protocol.options import Options
from mien.protocol.recognizers import METHODS
from mien.protocol.results import FrameResult, Issue
from tests.conftest import program
from tests.pictures import JPEG, blinking_mp4, labelled_faces

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", PAGES[page].read_text(), re.S)


EXAMPLES = [
    (page, language, block)
    for page in PAGES
    for language in ("sh", "python")
    for block in blocks(page, language)
    if "localhost:8000" in block or "mien analyze" in block
]


@pytest.mark.parametrize(
    ("page", "language", "example"), EXAMPLES, ids=[each[0] for each in EXAMPLES]
)
def test_examples_run(service, tmp_path, page, language, example):
    program("curl")
    files = {"photo.jpg": JPEG, "neutral.jpg": JPEG, "interview.mp4": blinking_mp4()}
    files |= {f"study/{name}": data for name, data in files.items()}
    for name, data in (files | {f"faces/{n}": d for n, d in labelled_faces(4).items()}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    example = example.replace("localhost:8000", service.url.removeprefix("http://"))
    command = [sys.executable, "-c", example] if language == "python" else ["sh", "-ec", example]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = processes.environment(PATH=path, MIEN_SERVER=service.url)
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert re.search(r"12[A-E]|AU12", printed)
    assert "detail" not in printed


def test_the_sample_result_fits_the_schema():
    (sample,) = blocks("results.md", "json")
    assert TypeAdapter(FrameResult).validate_json(sample, extra="forbid") == json.loads(sample)


def test_every_setting_event_and_method_is_documented():
    commands = typer.main.get_command(app).commands
    names = {
        "settings.md": {
            p.envvar
            for name in ("serve", "worker", "analyze")
            for p in commands[name].params
            if p.envvar
        },
        "events.md": TypeAdapter(Event).json_schema()["discriminator"]["mapping"],
        "recognizers.md": METHODS,
    }
    assert [
        n for page in names for n in names[page] if f"`{n}`" not in PAGES[page].read_text()
    ] == []


def test_tables_name_everything():
    results, http = PAGES["results.md"].read_text(), PAGES["http.md"].read_text()
    for unit in ACTION_UNITS:
        assert (
            f"| `{unit.key}` | {unit.name} | {unit.region} | {'yes' if unit.sided else 'no'} |"
            in results
        )
    assert [issue for issue in get_args(Issue) if f"`{issue}`" not in results] == []
    assert [name for name in [*Code, *Options.model_fields] if f"`{name}`" not in http] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", PAGES[page].read_text()):
        text = (PAGES[page].parent / (file or page)).read_text(errors="replace")
        headings = [
            title.lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", text, re.M)
        ]
        assert not anchor or anchor in headings
