"""The routes that answer at once."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from mien.gateway.context import Context, Owner, Transfer
from mien.gateway.info import describe_service
from mien.gateway.openapi import FILE, problems, upload
from mien.gateway.session import Wishes, ask
from mien.gateway.uploads import read_image
from mien.protocol.baseline import Baseline
from mien.protocol.info import Health, Info, Token
from mien.protocol.mail import Setup
from mien.protocol.options import QueryOptions
from mien.protocol.results import FrameResult

MAX_TOKEN_S = 3600
IMAGE_PROBLEMS = problems(400, 408, 413, 415, 422, 429, 500, 503)

guarded = APIRouter(prefix="/v1", responses=problems(401, 403))
public = APIRouter()


@guarded.post(
    "/analyze",
    response_model=FrameResult,
    responses=IMAGE_PROBLEMS,
    openapi_extra=upload("Options"),
)
async def analyze(
    request: Request,
    context: Context,
    owner: Owner,
    claim: Transfer,
    query: Annotated[QueryOptions, Query()],
) -> Response:
    """Measure every face in one image: JPEG, PNG, WebP, HEIC, AVIF, BMP, TIFF or GIF."""
    image, options = await read_image(request, query, claim)
    wishes = await context.recognizers.wishes(owner, options)
    result = await ask(context.board, Setup("still", "waiting", context.emotion), image, wishes)
    return Response(result, media_type="application/json")


@guarded.post(
    "/baselines", response_model=Baseline, responses=IMAGE_PROBLEMS, openapi_extra=upload("Options")
)
async def baselines(
    request: Request, context: Context, claim: Transfer, query: Annotated[QueryOptions, Query()]
) -> Response:
    """Measure one person's resting face, from an image or a short clip. Nothing is stored.

    Of the options, only `mirrored` matters here.
    """
    file, options = await read_image(request, query, claim)
    setup = Setup("baseline", "waiting", context.emotion)
    baseline = await ask(context.board, setup, file, Wishes.plain(options))
    return Response(baseline, media_type="application/json")


@guarded.post("/tokens", responses=problems(422))
async def create_token(
    context: Context, owner: Owner, seconds: Annotated[int, Query(ge=1, le=MAX_TOKEN_S)] = 60
) -> Token:
    """A token with which a web page can start streams, so that no key need reach the page."""
    return Token(token=context.access.mint(owner, seconds), expires_in=seconds)


@guarded.get("/info")
async def info(context: Context, _: Owner) -> Info:
    """The version, workers, models and limits, and the action units with their accuracy."""
    return describe_service(context.board, context.capacity, emotion=context.emotion)


@public.get("/healthz")
async def healthz() -> Health:
    """The gateway is alive."""
    return Health()


@public.get("/readyz", responses=problems(503))
async def readyz(context: Context) -> Health:
    """A worker is ready, and this gateway is not shutting down."""
    context.admission.check_ready()
    return Health()


@public.get("/metrics", response_class=Response, responses=FILE | problems(401, 403))
async def metrics(_: Owner) -> Response:
    """For Prometheus."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
