"""A worker's sessions: each one's tracker, and its frames that await their turn."""

import time
from collections import deque
from dataclasses import dataclass, field

from mien.analysis.acquire.track import Tracker
from mien.protocol.mail import Frame
from mien.worker.baselines import BaselineTask

FORGET_AFTER_S = 60
"""A gateway that comes back later sends its snapshot again."""


@dataclass
class Session:
    tracker: Tracker = field(default_factory=Tracker)
    baseline: BaselineTask | None = None
    waiting: deque[Frame] = field(default_factory=deque)
    expected: int = 0
    heard_at: float = 0


class Sessions:
    def __init__(self) -> None:
        self._by_token: dict[str, Session] = {}
        self._turns: dict[str, Session] = {}
        """The sessions with waiting frames, next first."""

    def accept(self, frame: Frame) -> bool:
        """Queue a frame. False if one before it went missing, which ends the session here."""
        session = self._by_token.setdefault(frame.token, Session())
        if frame.sequence != session.expected:
            self.close(frame.token)
            return False
        session.expected += 1
        session.heard_at = time.monotonic()
        session.waiting.append(frame)
        self._turns[frame.token] = session
        return True

    def next_up(self) -> tuple[Session, Frame]:
        """The oldest frame of the session whose turn it is, which then goes to the back."""
        token = next(iter(self._turns))
        session = self._turns[token] = self._turns.pop(token)
        return session, session.waiting[0]

    def finish(self, frame: Frame) -> None:
        """Remove a frame that `next_up` gave, now that it has its answer."""
        session = self._by_token[frame.token]
        session.waiting.popleft()
        if frame.kind != "stream":
            self.close(frame.token)
        elif not session.waiting:
            del self._turns[frame.token]

    def round_size(self) -> int:
        """How many frames can be taken before a session comes up twice."""
        return len(self._turns)

    def close(self, token: str) -> None:
        self._by_token.pop(token, None)
        self._turns.pop(token, None)

    def forget_idle(self) -> None:
        cutoff = time.monotonic() - FORGET_AFTER_S
        for token, session in list(self._by_token.items()):
            if session.heard_at < cutoff and not session.waiting:
                self.close(token)
