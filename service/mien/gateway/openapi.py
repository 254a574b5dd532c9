"""The parts of the OpenAPI document that FastAPI cannot derive from the routes."""

from http import HTTPStatus
from typing import Any

from pydantic import TypeAdapter

from mien.protocol.errors import STATUS, Problem
from mien.protocol.options import MapOptions, TrainingOptions, VideoOptions
from mien.protocol.recognizers import MapEdit
from mien.protocol.stream import ClientMessage, ServerMessage

PROBLEM_TYPE = "application/problem+json"
REFERENCE = "#/components/schemas/{model}"
DESCRIPTION = """Measures what faces do: FACS action units, expression, head pose and eyes.

To stream, open a WebSocket to `/v1/stream`. Its text messages follow the schemas
`StreamClientMessage` and `StreamServerMessage`, and each binary message is one image, or more
bytes of a video."""

_BYTES = {"type": "string", "format": "binary"}
FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"*/*": {"schema": _BYTES}}}}


def upload(options: str | None) -> dict[str, Any]:
    """A request's body: a file, alone or in a form with the schema named by `options`."""
    fields = {"file": _BYTES} | (
        {"options": {"$ref": REFERENCE.format(model=options)}} if options else {}
    )
    form = {"type": "object", "required": ["file"], "properties": fields}
    content = {
        "application/octet-stream": {"schema": _BYTES},
        "multipart/form-data": {"schema": form},
    }
    return {"requestBody": {"required": True, "content": content}}


def json_body(name: str) -> dict[str, Any]:
    schema = {"$ref": REFERENCE.format(model=name)}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {PROBLEM_TYPE: {"schema": {"$ref": REFERENCE.format(model="Problem")}}}
    return {
        status: {
            "description": f"{HTTPStatus(status).phrase}: "
            + ", ".join(f"`{code}`" for code in STATUS if STATUS[code] == status),
            "content": content,
        }
        for status in statuses
    }


def complete(document: dict[str, Any]) -> None:
    """Add the problem document, the stream's messages and the API key."""
    schemas = document["components"]["schemas"]
    extras: dict[str, Any] = {
        **{
            kind.__name__: kind
            for kind in (Problem, MapEdit, MapOptions, TrainingOptions, VideoOptions)
        },
        "StreamClientMessage": ClientMessage,
        "StreamServerMessage": ServerMessage,
    }
    for name, kind in extras.items():
        schema = TypeAdapter(kind).json_schema(ref_template=REFERENCE)
        schemas.update({**schema.pop("$defs", {}), **schemas, name: schema})
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{}, {"key": []}]
