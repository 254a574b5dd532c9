"""The id of the request, stream or job being served. It travels with a session to its worker."""

from contextvars import ContextVar

request_id = ContextVar("request_id", default="")
