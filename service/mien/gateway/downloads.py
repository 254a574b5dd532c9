"""Responses that are files, named after users' own."""

import json
import re
from collections.abc import Iterable
from pathlib import PureWindowsPath
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse

from mien.protocol.results import Provenance

MAX_STEM_CHARACTERS = 100
NO_SCRIPTS_FROM_ELSEWHERE = (
    "sandbox allow-scripts; default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline'"
)


def download(
    pieces: Iterable[bytes],
    media_type: str,
    name: str,
    suffix: str,
    provenance: Provenance | None = None,
) -> Response:
    stem = PureWindowsPath(name).stem[:MAX_STEM_CHARACTERS]
    filename = (re.sub(r'[\x00-\x1f\x7f"*:<>?|]', "_", stem).lstrip(". ") or "result") + suffix
    plain = re.sub(r"[^\w.\- ]", "_", filename, flags=re.ASCII)
    encoded = quote(filename, safe="", errors="replace")
    way = "inline" if media_type == "text/html" else "attachment"
    headers = {
        "Content-Disposition": f"{way}; filename=\"{plain}\"; filename*=UTF-8''{encoded}",
        "Content-Security-Policy": NO_SCRIPTS_FROM_ELSEWHERE,
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    if provenance:
        # Proxies refuse long headers, so a baseline is only mentioned.
        options = provenance["options"] | {"baseline": bool(provenance["options"].get("baseline"))}
        headers["Mien-Provenance"] = json.dumps(provenance | {"options": options})
    return StreamingResponse(pieces, media_type=media_type, headers=headers)
