"""The gateway as an ASGI application."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from mien.gateway import openapi, page, routes
from mien.gateway.context import Gateway
from mien.gateway.info import VERSION
from mien.gateway.jobs import routes as jobs
from mien.gateway.observe import Observed
from mien.gateway.recognizers import routes as recognizers
from mien.gateway.streams import route as stream
from mien.protocol.errors import PASSING, Code, MienError, describe_faults

NO_TELEMETRY = dict.fromkeys(["tracing", "metrics", "logs", "auto_configure"], False)
EXTRA_HEADERS = {
    Code.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    Code.TOO_SLOW: {"Connection": "close"},
    **{code: {"Retry-After": "1"} for code in PASSING},
}


def create_app(gateway: Gateway) -> FastAPI:
    app = FastAPIOffline(
        title="Mien",
        version=VERSION,
        description=openapi.DESCRIPTION,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry=NO_TELEMETRY,
    )
    app.state.gateway = gateway
    for router in (routes.guarded, jobs.router, recognizers.router, routes.public, stream.router):
        app.include_router(router)
    page.add_to(app)
    if origins := gateway.access.origins:
        shown = ["Content-Disposition", "Mien-Provenance", "Retry-After", "X-Request-ID"]
        app.add_middleware(CORSMiddleware, origins, ["*"], ["*"], expose_headers=shown)
    app.add_middleware(Observed)
    for kind in (MienError, RequestValidationError, HTTPException, ClientDisconnect):
        app.add_exception_handler(kind, _problem_response)
    generate = app.openapi

    def document() -> dict[str, Any]:
        generated = generate()
        openapi.complete(generated)
        return generated

    app.openapi = document  # type: ignore[method-assign]
    return app


async def _problem_response(request: Request, error: Exception) -> Response:
    problem = _as_mien_error(request, error).problem()
    headers = error.headers if isinstance(error, HTTPException) else EXTRA_HEADERS.get(problem.code)
    return Response(problem.model_dump_json(), problem.status, headers, openapi.PROBLEM_TYPE)


def _as_mien_error(request: Request, error: Exception) -> MienError:
    match error:
        case MienError():
            return error
        case RequestValidationError():
            faults = [{**fault, "loc": fault["loc"][1:]} for fault in error.errors()]
            return MienError(
                Code.INVALID_OPTIONS, f"The request was not accepted: {describe_faults(faults)}."
            )
        case HTTPException(status_code=405):
            return MienError(
                Code.METHOD_NOT_ALLOWED, f"This route does not take {request.method}. See /docs."
            )
        case ClientDisconnect():
            return MienError(
                Code.DAMAGED_IMAGE, "The upload was cut off. Send the whole file again."
            )
        case _:
            return MienError(Code.NOT_FOUND, "There is no such route. /docs lists them.")
