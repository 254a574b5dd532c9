"""Batching without tangling the analysis.

The analysis of one frame is a generator that yields a `Call` whenever it needs a network.
`run_together` advances many of them side by side and joins their calls into batches. One that
yields a `Pause` sits out the rest of the round.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from mien.analysis.arrays import Floats

T = TypeVar("T")

LAST_NETWORK = "expression"


class Call(NamedTuple):
    network: str
    inputs: tuple[NDArray[Any], ...]
    """Each with a leading batch axis, which is never empty."""


class Pause(NamedTuple):
    until: Future[Any] | None = None
    """Without it, only until the next round."""


Steps = Generator[Call | Pause, list[Floats], T]
Runner = Callable[[Call], list[Floats]]


def run_together(run: Runner, work: Iterable[Steps[T]]) -> list[T | Pause | Exception]:
    """Each piece of work's result, its pause, or the exception that ended it."""
    started: list[Steps[T]] = []
    results: dict[int, T | Pause | Exception] = {}
    batches: dict[tuple[str, object], dict[int, Call]] = defaultdict(dict)

    def resume(position: int, answer: Any) -> None:
        try:
            steps = started[position]
            call = steps.throw(answer) if isinstance(answer, Exception) else steps.send(answer)
            if isinstance(call, Pause):
                results[position] = call
            else:
                batches[call.network, call.inputs[0].shape[1:]][position] = call
        except StopIteration as done:
            results[position] = done.value
        except Exception as error:
            results[position] = error

    for position, steps in enumerate(work):
        started.append(steps)
        resume(position, None)
    while batches:
        # Every analysis ends with the same network, so putting it off fills its batch.
        calls = batches.pop(min(batches, key=lambda key: key[0] == LAST_NETWORK))
        try:
            answers: list[Any] = _run_joined(run, list(calls.values()))
        except Exception as error:
            answers = [error] * len(calls)
        for position, answer in zip(calls, answers, strict=True):
            resume(position, answer)
    return [results[position] for position in range(len(started))]


def run_alone(run: Runner, steps: Steps[T]) -> T:
    while isinstance(result := run_together(run, [steps])[0], Pause):
        if result.until:
            result.until.exception()
    if isinstance(result, Exception):
        raise result
    return result


def _run_joined(run: Runner, calls: list[Call]) -> list[list[Floats]]:
    if len(calls) == 1:
        return [run(calls[0])]
    inputs = zip(*(call.inputs for call in calls), strict=True)
    outputs = run(Call(calls[0].network, tuple(np.concatenate(parts) for parts in inputs)))
    bounds = np.cumsum([len(call.inputs[0]) for call in calls[:-1]])
    return [list(parts) for parts in zip(*(np.split(o, bounds) for o in outputs), strict=True)]
