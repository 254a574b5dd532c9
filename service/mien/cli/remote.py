"""What the commands for files share: a client of some server, progress, and refusals."""

import asyncio
import secrets
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from pydantic import BaseModel, ValidationError
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from mien.cli.process import embedded, listen, run_event_loop
from mien.cli.settings import Target
from mien.client import AsyncClient, Code, Job, MienError, UnreachableError
from mien.protocol.errors import describe_faults

M = TypeVar("M", bound=BaseModel)

USAGE, INTERRUPTED = 2, 130

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def shown(text: object) -> str:
    """Users' text, without what would steer a terminal."""
    return "".join(each if each.isprintable() else "?" for each in str(text))


def refuse(message: str, status: int = USAGE) -> NoReturn:
    errors.print(shown(message), style="red")
    sys.exit(status)


def checked(kind: type[M], given: dict[str, Any]) -> M:
    try:
        options = kind(**given)
        getattr(options, "check", bool)()
    except ValidationError as error:
        refuse(f"The options were not accepted: {describe_faults(error.errors())}.")
    except MienError as error:
        refuse(error.detail)
    return options


def check_new(paths: Iterable[Path], overwrite: bool, other_way: str = "") -> None:
    for path in paths:
        if path.is_dir():
            refuse(f"{path} is a folder. Name a file.")
        if path.exists() and not overwrite:
            refuse(f"{path} exists. Choose another name, or add --overwrite{other_way}.")


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the path's place only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(4)}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def progress_bar() -> Progress:
    left = TimeRemainingColumn(compact=True), TextColumn("left")
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        *left,
    )
    return Progress(
        *columns,
        console=errors,
        transient=True,
        disable=not errors.is_terminal,
        refresh_per_second=4,
        redirect_stdout=console.is_terminal,
    )


@asynccontextmanager
async def own_job(client: AsyncClient, job: Job) -> AsyncIterator[Job]:
    """A job that is deleted afterwards, however the block ends."""
    try:
        yield job
    finally:
        with suppress(MienError, UnreachableError):
            await client.delete(job)


async def finished(client: AsyncClient, job: Job, description: str) -> Job:
    with progress_bar() as bar:
        task = bar.add_task(description, total=1)
        return await client.wait(job, lambda now: bar.update(task, completed=now.progress))


def run_with_client(target: Target, work: Callable[[AsyncClient], Awaitable[int | None]]) -> None:
    """Exits with what `work` returns."""
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))  # To tidy up.
    try:
        outcome = run_event_loop(_attempt(target, work))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    if isinstance(outcome, str):
        refuse(outcome, 1)
    sys.exit(outcome)


async def _attempt(
    target: Target, work: Callable[[AsyncClient], Awaitable[int | None]]
) -> int | str | None:
    async with AsyncExitStack() as stack:
        try:
            address = (target.server, target.key) if target.server else await _start(target, stack)
            client = await stack.enter_async_context(AsyncClient(*address))
            info = await client.info()
            if info.emotions and not target.emotion:
                return (
                    "That server reports emotion. Set MIEN_EMOTION=off there, or leave "
                    "out --server."
                )
            return await work(client)
        except UnreachableError as error:
            return f"{error} Without --server, this machine does the work."
        except MienError as error:
            if error.code is Code.UNAUTHORIZED:
                fault = "refused this API key" if target.key else "needs an API key"
                return (
                    f"The server {fault}. Give one of its MIEN_API_KEYS with --key, or in "
                    "MIEN_API_KEY."
                )
            return error.detail
        except BrokenPipeError:
            return 1
        except OSError as error:
            return f"{error.filename or 'A file'}: {error.strerror or error}"


async def _start(target: Target, stack: AsyncExitStack) -> tuple[str, str]:
    """A whole service in this process, which only the returned key opens."""
    from mien.cli.gateway import GatewaySettings, with_jobs

    key, folder = (
        secrets.token_hex(16),
        stack.enter_context(tempfile.TemporaryDirectory(prefix="mien-")),
    )
    listener = stack.enter_context(listen("127.0.0.1", 0, "machine"))
    board = await stack.enter_async_context(embedded(target.worker))
    settings = GatewaySettings(Path(folder), [key], emotion=target.emotion)
    server = await stack.enter_async_context(with_jobs(board, settings))
    server.capture_signals = nullcontext  # type: ignore[method-assign, assignment]
    serving = asyncio.create_task(server.serve([listener]))

    async def stop() -> None:
        server.should_exit = True
        await serving

    stack.push_async_callback(stop)
    return f"http://127.0.0.1:{listener.getsockname()[1]}", key
