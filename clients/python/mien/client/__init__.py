"""The Python client. Importing it loads neither ONNX Runtime nor OpenCV."""

from mien.client.asynchronous import AsyncClient
from mien.client.blocking import Client, Stream
from mien.client.frames import to_pandas
from mien.client.streaming import AsyncStream
from mien.client.transport import UnreachableError
from mien.protocol.errors import Code, MienError
from mien.protocol.jobs import Job
from mien.protocol.results import Face, FrameResult

__all__ = [
    "AsyncClient",
    "AsyncStream",
    "Client",
    "Code",
    "Face",
    "FrameResult",
    "Job",
    "MienError",
    "Stream",
    "UnreachableError",
    "to_pandas",
]
