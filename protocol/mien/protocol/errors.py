"""Errors that reach clients: a stable code, and a detail that says what to do."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from http import HTTPStatus
from typing import Any

from pydantic import BaseModel, Field

from mien.protocol.limits import MAX_IMAGE_BYTES

MAX_FAULTS_NAMED = 5
MAX_FAULT_CHARACTERS = 300


class Code(StrEnum):
    EMPTY_IMAGE = "empty_image"
    DAMAGED_IMAGE = "damaged_image"
    UNSUPPORTED_IMAGE = "unsupported_image"
    TOO_MANY_BYTES = "too_many_bytes"
    TOO_MANY_PIXELS = "too_many_pixels"
    CLIP_TOO_LONG = "clip_too_long"
    NO_USABLE_FACE = "no_usable_face"
    INVALID_OPTIONS = "invalid_options"
    INVALID_MULTIPART = "invalid_multipart"
    INVALID_MESSAGE = "invalid_message"
    UNAUTHORIZED = "unauthorized"
    FOREIGN_ORIGIN = "foreign_origin"
    NOT_FOUND = "not_found"
    METHOD_NOT_ALLOWED = "method_not_allowed"
    ANALYSIS_FAILED = "analysis_failed"
    UNSUPPORTED_VIDEO = "unsupported_video"
    DAMAGED_VIDEO = "damaged_video"
    VIDEO_TOO_LONG = "video_too_long"
    INVALID_EXAMPLES = "invalid_examples"
    INVALID_RECOGNIZER = "invalid_recognizer"
    UNKNOWN_RECOGNIZER = "unknown_recognizer"
    INVALID_EDIT = "invalid_edit"
    NO_RESULT = "no_result"
    CANCELLED = "cancelled"
    CANNOT_RESUME = "cannot_resume"
    TOO_SLOW = "too_slow"
    STORAGE_FAILED = "storage_failed"
    OVERLOADED = "overloaded"
    SHUTTING_DOWN = "shutting_down"
    NO_WORKER = "no_worker"


STATUS = {
    Code.EMPTY_IMAGE: 400,
    Code.DAMAGED_IMAGE: 422,
    Code.UNSUPPORTED_IMAGE: 415,
    Code.TOO_MANY_BYTES: 413,
    Code.TOO_MANY_PIXELS: 413,
    Code.CLIP_TOO_LONG: 413,
    Code.NO_USABLE_FACE: 422,
    Code.INVALID_OPTIONS: 422,
    Code.INVALID_MULTIPART: 400,
    Code.INVALID_MESSAGE: 400,
    Code.UNAUTHORIZED: 401,
    Code.FOREIGN_ORIGIN: 403,
    Code.NOT_FOUND: 404,
    Code.METHOD_NOT_ALLOWED: 405,
    Code.ANALYSIS_FAILED: 500,
    Code.NO_WORKER: 503,
    Code.UNSUPPORTED_VIDEO: 415,
    Code.DAMAGED_VIDEO: 422,
    Code.VIDEO_TOO_LONG: 413,
    Code.INVALID_EXAMPLES: 422,
    Code.INVALID_RECOGNIZER: 422,
    Code.UNKNOWN_RECOGNIZER: 422,
    Code.INVALID_EDIT: 422,
    Code.NO_RESULT: 409,
    Code.CANCELLED: 409,
    Code.CANNOT_RESUME: 404,
    Code.TOO_SLOW: 408,
    Code.STORAGE_FAILED: 507,
    Code.OVERLOADED: 429,
    Code.SHUTTING_DOWN: 503,
}
PASSING = (Code.NO_WORKER, Code.OVERLOADED, Code.SHUTTING_DOWN)
"""The same request may succeed a moment later."""


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    code: Code = Field(description="Stable: programs can branch on it.")
    detail: str = Field(description="The cause, and what to do.")


class MienError(Exception):
    def __init__(self, code: Code, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail

    def problem(self) -> Problem:
        status = HTTPStatus(STATUS[self.code])
        return Problem(title=status.phrase, status=status, code=self.code, detail=self.detail)


def check_image_bytes(size: int) -> None:
    if size == 0:
        raise MienError(Code.EMPTY_IMAGE, "The image is empty. Send the bytes of an image file.")
    if size > MAX_IMAGE_BYTES:
        raise MienError(
            Code.TOO_MANY_BYTES,
            f"The image is over the limit of {MAX_IMAGE_BYTES // 2**20} MB. "
            "Scale it down, or save it as JPEG.",
        )


def describe_faults(faults: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's validation errors as one short line."""
    lines = [
        ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
        for fault in list(faults)[:MAX_FAULTS_NAMED]
    ]
    return "; ".join(line.replace("Value error, ", "")[:MAX_FAULT_CHARACTERS] for line in lines)
