"""Frame results as a table."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from mien.exports.tables import FRAME_COLUMNS, FaceColumns, frame_rows

if TYPE_CHECKING:
    import pandas as pd


def to_pandas(results: Mapping[str, Any] | Iterable[Mapping[str, Any]]) -> "pd.DataFrame":
    """One result, or many, with the rows and columns of the `csv` export. It needs pandas."""
    import pandas as pd

    listed: list[Any] = [results] if isinstance(results, Mapping) else list(results)
    face: Any = next((face for result in listed for face in result.get("faces", ())), {})
    columns = FaceColumns(
        {
            "include": face,
            "baseline": "baseline" in face,
            "recognizers": face.get("recognized", ()),
        },
        as_text=str,
    )
    rows = [row[1:] for each in listed for row in frame_rows("", columns, each, each.get("time"))]
    return pd.DataFrame(rows, columns=FRAME_COLUMNS[1:] + columns.names).infer_objects()
