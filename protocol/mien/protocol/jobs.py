"""A job, as the API shows it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from mien.protocol.errors import Code
from mien.protocol.recognizers import Category, Report
from mien.protocol.results import Provenance
from mien.protocol.stream import Summary

Status = Literal["queued", "running", "done", "failed"]
Format = Literal["jsonl", "csv", "events", "openface", "eaf", "html"]


class _Documented(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Failure(_Documented):
    code: Code
    detail: str


class Job(_Documented):
    id: str
    kind: Literal["video", "recognizer", "map"] = "video"
    status: Status = "queued"
    name: str = ""
    """The file's, if the upload gave one."""
    created: datetime
    ended: datetime | None = None
    expires: datetime | None = None
    """When it is deleted, with its results."""
    progress: float = Field(default=0, ge=0, le=1)
    frames: int = 0
    """So far, the failed included."""
    failed: int = 0
    duration: float | None = None
    """Of the video, in seconds: as its header says until the job is done, and then as read."""
    warnings: list[str] = []
    """What was lost, if the file is damaged."""
    error: Failure | None = None
    options: dict[str, Any] = {}
    provenance: Provenance | None = None
    summary: Summary | None = None
    """Of a video that is done. Lists leave it out, as they do `report` and `categories`."""
    recognizer: str | None = None
    """The id of what a training or a map has made."""
    report: Report | None = None
    categories: list[Category] | None = None


class JobList(_Documented):
    jobs: list[Job]
    """Newest first."""
    next: str | None
    """Pass it as `before` for the next page. Null on the last."""
