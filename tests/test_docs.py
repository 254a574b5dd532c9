"""The docs' examples run, and their tables follow the code."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from pydantic import TypeAdapter

from mien.protocol.errors import Code
from mien.protocol.facs import ACTION_UNITS
from mien.protocol.options import Options
from mien.protocol.results import FrameResult, Issue
from tests.pictures import JPEG

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", PAGES[page].read_text(), re.S)


@pytest.mark.parametrize(
    ("page", "language"),
    [("README.md", "sh"), ("http.md", "sh"), ("baselines.md", "sh"), ("streaming.md", "python")],
)
def test_examples_run(service, tmp_path, page, language):
    if language == "sh" and not shutil.which("curl"):
        pytest.skip("curl is not installed")
    for name in ("photo.jpg", "neutral.jpg"):
        (tmp_path / name).write_bytes(JPEG)
    (example,) = (block for block in blocks(page, language) if "localhost:8000" in block)
    example = example.replace("localhost:8000", service.url.removeprefix("http://"))
    program = sys.executable if language == "python" else "sh"
    printed = subprocess.check_output([program, "-c", example], cwd=tmp_path, text=True)
    assert '"type":"frame"' in printed or '"frames":2,"dropped":0,"failed":0' in printed
    assert "detail" not in printed


def test_the_sample_result_fits_the_schema():
    (sample,) = blocks("results.md", "json")
    assert TypeAdapter(FrameResult).validate_json(sample, extra="forbid") == json.loads(sample)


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
        text = (PAGES[page].parent / (file or page)).read_text()
        headings = [
            title.lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", text, re.M)
        ]
        assert not anchor or anchor in headings
