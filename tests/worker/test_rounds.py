"""Batching across sessions, and taking turns."""

import queue
from collections import Counter
from types import SimpleNamespace

from mien.protocol.mail import Alive, Asked, Done, Failed, Feed, Gap, Open, Picture, Probe, Setup
from mien.worker.kit import Kit
from mien.worker.sessions import Sessions
from tests.pictures import JPEG


class Desk:
    """A worker's sessions, which plan their rounds as they would on `device`."""

    def __init__(self, networks, device="cpu"):
        self.batches, self.woken = [], queue.SimpleQueue()

        def run(call):
            self.batches += [len(call.inputs[0])] * (call.network == "expression")
            return networks.run(call)

        self.sessions = Sessions(
            SimpleNamespace(device=device, run=run), Kit(device), self.woken.put
        )

    def send(self, token, images, lane="waiting"):
        self.sessions.read(Open(token, "gateway", Setup("stream", lane)))
        for at, image in enumerate(images):
            self.sessions.read(Feed(token, "gateway", at, at, Asked(), Picture(at, at / 30, image)))

    def work(self, count):
        while len(self.sessions.replies) < count:
            self.sessions.run_round()
            # Every frame is decoded before the next round, as under load.
            for _ in range(sum(s.paused for s in self.sessions._by_token.values())):
                self.sessions.resume(self.woken.get())
        return [reply for _, reply in self.sessions.replies]


def test_on_a_gpu_sessions_and_jobs_share_each_batch_and_get_their_own_numbers(networks):
    desk, alone = Desk(networks, "cuda"), Desk(networks)
    for token, count, lane in (("a", 3, "live"), ("b", 1, "waiting"), ("c", 2, "background")):
        desk.send(token, [JPEG] * count, lane)
    alone.send("a", [JPEG] * 3)
    replies = desk.work(6)
    assert desk.batches == [3, 2, 1]
    assert [reply for reply in replies if reply.token == "a"] == alone.work(3)


def test_a_job_gets_a_small_share_beside_a_camera_and_is_not_starved(networks):
    desk = Desk(networks)
    desk.send("job", [JPEG] * 150, "background")
    desk.send("camera", [JPEG] * 150, "live")
    assert 2 <= Counter(reply.token for reply in desk.work(150))["job"] <= 25


def test_sessions_of_one_lane_take_turns(networks):
    desk = Desk(networks)
    for token in "abc":
        desk.send(token, [JPEG] * 3)
    assert "".join(reply.token for reply in desk.work(9)) == "abc" * 3


def test_a_bad_frame_leaves_its_neighbours_in_the_round_alone(networks):
    desk = Desk(networks, "cuda")
    for token, image in zip("abc", (JPEG, b"junk", JPEG), strict=True):
        desk.send(token, [image])
    assert {reply.token: type(reply) for reply in desk.work(3)} == {
        "a": Done,
        "b": Failed,
        "c": Done,
    }


def test_missing_mail_is_noticed(networks):
    desk = Desk(networks)
    desk.send("a", [JPEG])
    for letter in (
        Probe("a", "gateway", 1),
        Probe("a", "gateway", 2),
        Probe("unknown", "gateway", 0),
    ):
        desk.sessions.read(letter)
    assert desk.work(3) == [Alive("a", 0), Gap("a"), Gap("unknown")]
    assert not desk.sessions.ready
