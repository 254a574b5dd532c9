"""The HTTP routes."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse

from mien.gateway.context import Context
from mien.gateway.info import describe_service
from mien.gateway.openapi import UPLOAD, problems
from mien.gateway.session import ask
from mien.gateway.switchboard import no_worker
from mien.gateway.uploads import read_upload
from mien.protocol.baseline import Baseline
from mien.protocol.info import Health, Info
from mien.protocol.options import QueryOptions
from mien.protocol.results import FrameResult


async def _admit(request: Request, context: Context) -> None:
    context.access.check(request)


guarded = APIRouter(prefix="/v1", dependencies=[Depends(_admit)], responses=problems(401, 403))
public = APIRouter()


@guarded.post(
    "/analyze",
    response_model=FrameResult,
    responses=problems(400, 413, 415, 422, 500, 503),
    openapi_extra=UPLOAD,
)
async def analyze(
    request: Request, context: Context, query: Annotated[QueryOptions, Query()]
) -> Response:
    """Measure every face in one image: JPEG, PNG, WebP, HEIC, AVIF, BMP, TIFF or GIF."""
    result = await ask(context.board, "still", *await read_upload(request, query))
    return Response(result, media_type="application/json")


@guarded.post(
    "/baselines",
    response_model=Baseline,
    responses=problems(400, 413, 415, 422, 500, 503),
    openapi_extra=UPLOAD,
)
async def baselines(
    request: Request, context: Context, query: Annotated[QueryOptions, Query()]
) -> Response:
    """Measure one person's resting face, from an image or a short clip. Nothing is stored.

    Of the options, only `mirrored` matters here.
    """
    baseline = await ask(context.board, "baseline", *await read_upload(request, query))
    return Response(baseline, media_type="application/json")


@guarded.get("/info")
async def info(context: Context) -> Info:
    """The version, workers, models and limits, and the action units with their accuracy."""
    return describe_service(context.board)


@public.get("/healthz")
async def healthz() -> Health:
    """The gateway is alive."""
    return Health()


@public.get("/readyz", responses=problems(503))
async def readyz(context: Context) -> Health:
    """A worker is ready."""
    if not context.board.workers:
        raise no_worker()
    return Health()


@public.get("/", include_in_schema=False)
async def home() -> RedirectResponse:
    return RedirectResponse("docs")
