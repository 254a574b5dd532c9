"""Batching across sessions, and taking turns."""

from mien.worker.rounds import run_round

from mien.protocol.mail import Analysed, Failed, Frame
from mien.worker.sessions import Sessions
from tests.pictures import JPEG


def frame(token, sequence=0, image=JPEG):
    return Frame(token, "gateway", sequence, None, sequence, sequence / 30, "{}", image, "stream")


def queued(*frames):
    sessions = Sessions()
    assert all(map(sessions.accept, frames))
    return sessions


def test_waiting_sessions_share_each_batch_and_take_turns(networks):
    batches = []

    def run(call):
        batches.append((call.network, len(call.inputs[0])))
        return networks.run(call)

    sessions = queued(
        frame("a"), frame("a", 1), frame("a", 2), frame("b"), frame("c"), frame("c", 1)
    )
    rounds = [[reply.token for reply in run_round(run, sessions)["gateway"]] for _ in range(3)]
    assert rounds == [["a", "b", "c"], ["a", "c"], ["a"]]
    assert [size for network, size in batches if network == "expression"] == [3, 2, 1]


def test_a_bad_frame_leaves_its_neighbours_in_the_round_alone(networks):
    sessions = queued(frame("a"), frame("b", image=b"junk"), frame("c"))
    replies = {reply.token: type(reply) for reply in run_round(networks.run, sessions)["gateway"]}
    assert replies == {"a": Analysed, "b": Failed, "c": Analysed}


def test_a_missing_frame_is_noticed():
    sessions = queued(frame("a"))
    assert not sessions.accept(frame("a", 2))
    assert not sessions.accept(frame("unknown", 1))
    assert sessions.round_size() == 0
