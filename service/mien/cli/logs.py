"""The log, as text or as JSON lines, with the id of the request or job that each line is about."""

import logging

from mien.cli.settings import LogFormat, LogLevel


def start_logging(level: LogLevel, style: LogFormat = LogFormat.TEXT) -> None:
    from mien.broker.tracing import request_id

    def tag(record: logging.LogRecord) -> bool:
        record.request_id = request_id.get() or None
        record.about = f" [{request_id.get()}]" if request_id.get() else ""
        return True

    handler = logging.StreamHandler()
    handler.addFilter(tag)
    if style is LogFormat.JSON:
        from pythonjsonlogger.core import RESERVED_ATTRS
        from pythonjsonlogger.json import JsonFormatter

        names = {"levelname": "level", "name": "logger"}
        hidden = [*RESERVED_ATTRS, "about", "color_message"]
        handler.formatter = JsonFormatter(
            ["levelname", "name", "message"],
            rename_fields=names,
            reserved_attrs=hidden,
            timestamp="time",
        )
    else:
        handler.formatter = logging.Formatter("%(asctime)s %(levelname)s%(about)s %(message)s")
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("mien").setLevel(level.name)
