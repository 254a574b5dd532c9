"""The templates, in which every value is escaped."""

import re
from collections.abc import Iterator
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def clock(seconds: float, digits: int = 1) -> str:
    minutes, rest = divmod(round(seconds, digits), 60)
    hours, minutes = divmod(int(minutes), 60)
    text = f"{rest:0{3 + digits if digits else 2}.{digits}f}"
    return f"{hours}:{minutes:02}:{text}" if hours else f"{minutes}:{text}"


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: _NOT_IN_XML.sub("\ufffd", value) if type(value) is str else value,
)
_TEMPLATES.filters |= {"clock": clock, "percent": lambda share: f"{share:.0%}"}


def render(template: str, **values: Any) -> Iterator[str]:
    return _TEMPLATES.get_template(template).generate(**values)
