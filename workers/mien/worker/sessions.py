"""A worker's sessions: their mail, their turns, and their replies. One thread uses all of this."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import get_args

from msgspec import msgpack

from mien.analysis.arrays import Floats
from mien.analysis.networks import Networks
from mien.analysis.steps import Call, Pause, Steps, run_together
from mien.broker import metrics
from mien.broker.tracing import request_id
from mien.protocol import mail
from mien.protocol.mail import Feed, Kind, Lane, Open, Order, Reply
from mien.worker import trial
from mien.worker.apart import run_apart
from mien.worker.kit import Kit
from mien.worker.sampling import BaselineTask, ExamplesTask
from mien.worker.tasks import Outcome, StreamTask, Task, as_failure
from mien.worker.training import TrainingTask

TASKS: dict[Kind, type[Task]] = {
    "stream": StreamTask,
    "still": StreamTask,
    "baseline": BaselineTask,
    "examples": ExamplesTask,
    "training": TrainingTask,
}
SHARES: dict[Lane, float] = {"live": 24, "waiting": 6, "background": 1}
"""Of a worker's time, among the lanes that have work."""
ROUND_SESSIONS = {"cpu": 8, "cuda": 128}
"""On a CPU, a few at a time find the weights and the code still in its cache."""
ROUND_S = 0.025
"""On a CPU, each frame of a round waits for all the others, and so does a live one outside it."""
FORGET_AFTER_S = 60
"""A gateway that comes back later sends its checkpoint again."""
WAIT_MEMORY = 20
"""In live frames."""


@dataclass
class Session:
    opening: Open
    task: Task
    waiting: deque[tuple[Feed, float]] = field(default_factory=deque)
    """Each with the time when it came."""
    received: int = 0
    heard_at: float = 0
    untried: int = 0
    steps: Steps[Outcome | mail.Fatal] | None = None
    """The work on the first of `waiting`, once begun."""
    paused: bool = False
    cost_s: float = ROUND_S / 2
    """What its last turn took."""


class Sessions:
    def __init__(self, networks: Networks, kit: Kit, wake: Callable[[str], None]) -> None:
        """Any thread may call `wake` with a token, which must then be handed to `resume`."""
        self._networks, self._kit, self._wake = networks, kit, wake
        self._device = networks.device
        self._by_token: dict[str, Session] = {}
        self._turns: dict[Lane, dict[str, Session]] = {lane: {} for lane in get_args(Lane)}
        """The sessions that can go on, next first."""
        self._spent = dict.fromkeys(self._turns, 0.0)
        self._least_spent = 0.0
        self.replies: list[tuple[str, Reply]] = []
        """With their mailboxes, for the caller to take."""
        self.backlog = 0
        self.live_wait_s = 0.0

    def __len__(self) -> int:
        return len(self._by_token)

    @property
    def ready(self) -> bool:
        return any(self._turns.values())

    def read(self, letter: Order) -> None:
        session = self._by_token.get(letter.token)
        if isinstance(letter, Open):
            self._open(letter)
        elif isinstance(letter, mail.Model):
            self._kit.receive(letter.digest, letter.data)
        elif isinstance(letter, mail.Close):
            self.close(letter.token)
        elif not session or session.received != (
            letter.sequence if isinstance(letter, Feed) else letter.sent
        ):
            self.close(letter.token)
            self.replies.append((letter.reply_to, mail.Gap(letter.token)))
        elif isinstance(letter, Feed):
            session.heard_at = time.monotonic()
            session.waiting.append((letter, session.heard_at))
            session.received, self.backlog = session.received + 1, self.backlog + 1
            self._queue(session)
        else:
            session.heard_at, answered = time.monotonic(), session.received - len(session.waiting)
            self._reply(session, mail.Alive(letter.token, answered, session.task.progress))

    def resume(self, token: str) -> None:
        if session := self._by_token.get(token):
            session.paused = False
            self._queue(session)

    def run_round(self) -> bool:
        """Advance the sessions whose turn it is, together. Whether a live one was among them."""
        started, chosen = time.monotonic(), self._choose()
        outcomes = run_together(self._run, [self._begun(each, started) for each in chosen])
        took_s = time.monotonic() - started
        metrics.stage("round").observe(took_s)
        for session, outcome in zip(chosen, outcomes, strict=True):
            lane, cost_s = session.opening.setup.lane, took_s / len(chosen)
            self._spent[lane] += (cost_s - session.cost_s) / SHARES[lane]
            session.cost_s = cost_s
            self._settle(session, outcome)
        return any(session.opening.setup.lane == "live" for session in chosen)

    def close(self, token: str) -> None:
        if session := self._by_token.pop(token, None):
            self._turns[session.opening.setup.lane].pop(token, None)
            self.backlog -= len(session.waiting)
            if session.steps:
                session.steps.close()

    def forget(self, silent_s: float = FORGET_AFTER_S) -> None:
        cutoff = time.monotonic() - silent_s
        for token in [t for t, session in self._by_token.items() if session.heard_at <= cutoff]:
            self.close(token)

    def _run(self, call: Call) -> list[Floats]:
        started = time.monotonic()
        outputs = self._networks.run(call)
        metrics.stage(call.network).observe(time.monotonic() - started)
        return outputs

    def _choose(self) -> list[Session]:
        """Each from the lane that has had least of its share. A GPU's batches mix the lanes."""
        chosen, planned_s = list[Session](), 0.0
        while self.ready and len(chosen) < ROUND_SESSIONS[self._device]:
            lane = min((lane for lane in SHARES if self._turns[lane]), key=self._spent.__getitem__)
            session = next(iter(self._turns[lane].values()))
            planned_s += session.cost_s
            apart = chosen and (planned_s > ROUND_S or lane != chosen[0].opening.setup.lane)
            if apart and self._device == "cpu":
                break
            chosen.append(self._turns[lane].pop(session.opening.token))
            self._least_spent = self._spent[lane]
            self._spent[lane] += session.cost_s / SHARES[lane]
        return chosen

    def _open(self, letter: Open) -> None:
        def ask_for(digest: str) -> None:
            self.replies.append((letter.reply_to, mail.Need(letter.token, digest)))

        kind = TASKS[letter.setup.kind]
        try:
            task = kind(letter.setup, letter.state, self._kit, ask_for)
        except Exception as error:  # A checkpoint from another version.
            as_failure(error)
            task = kind(letter.setup, None, self._kit, ask_for)
        session = Session(letter, task, heard_at=time.monotonic(), untried=letter.trial)
        self._by_token[letter.token] = session

    def _queue(self, session: Session) -> None:
        if len(session.waiting) >= max(session.untried, 1) and not session.paused:
            lane = session.opening.setup.lane
            # A lane saves up no time while it has no work.
            self._spent[lane] = max(self._spent[lane], self._least_spent)
            self._turns[lane].setdefault(session.opening.token, session)

    def _begun(self, session: Session, now: float) -> Steps[Outcome | mail.Fatal]:
        if session.steps is None:
            feed, came_at = session.waiting[0]
            session.steps = self._take(session, feed)
            metrics.stage("queue").observe(now - came_at)
            if session.opening.setup.lane == "live":
                self.live_wait_s += (now - came_at - self.live_wait_s) / WAIT_MEMORY
        return session.steps

    def _take(self, session: Session, feed: Feed) -> Steps[Outcome | mail.Fatal]:
        if untried := session.untried:
            feeds, session.untried = [each for each, _ in session.waiting][:untried], 0
            case = msgpack.encode(trial.Trial(str(self._networks.folder), session.opening, feeds))
            begun: list[float] = []
            if (
                yield from run_apart(trial.WORK, case, begun.append, trial.LIMIT_S)
            ) is None and begun:
                return mail.Fatal(feed.token, round(begun[-1]))
        return (yield from session.task.take(feed))

    def _settle(self, session: Session, outcome: Outcome | mail.Fatal | Pause | Exception) -> None:
        token = session.opening.token
        if isinstance(outcome, Pause):
            if outcome.until:
                session.paused = True
                outcome.until.add_done_callback(lambda _: self._wake(token))
            self._queue(session)
            return
        (feed, _), session.steps = session.waiting.popleft(), None
        self.backlog -= 1
        if isinstance(outcome, mail.Fatal):
            self._reply(session, outcome)
        elif isinstance(outcome, Exception):
            request_id.set(session.opening.setup.request)
            error = as_failure(outcome)
            self._reply(session, mail.Failed(token, feed.sequence, error.code, error.detail))
        else:
            self._reply(session, mail.Done(token, feed.sequence, *outcome))
        if isinstance(outcome, mail.Fatal) or mail.is_last(session.opening.setup, feed.item):
            self.close(token)
        else:
            self._queue(session)

    def _reply(self, session: Session, reply: Reply) -> None:
        self.replies.append((session.opening.reply_to, reply))
