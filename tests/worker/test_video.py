"""A fresh decoder carries on from any checkpoint with the very same frames."""

import copy
import io
from contextlib import closing

import pytest

from benchmarks.videos import video
from mien.media.demux import Demuxer
from mien.worker.shots import Reel
from mien.worker.video import Decoder
from tests.pictures import blinking


def played(shots):
    return [(shot.index, shot.time, shot.load().tobytes()) for shot in shots]


@pytest.mark.parametrize(
    ("container", "codec", "settings"),
    [
        ("mp4", "libx264", {"x264-params": "keyint=12:open-gop=1:b-adapt=0"}),
        ("h264", "libx264", {"g": "12"}),
        ("mov", "libx265", {"x265-params": "keyint=12:log-level=none"}),
        ("webm", "libvpx", {"g": "12"}),
        ("mpeg", "mpeg2video", {"g": "12", "bf": "2"}),
        ("avi", "mpeg4", {"g": "12", "bf": "2"}),
    ],
)
def test_replay_from_every_packet(container, codec, settings):
    pictures = [each.resize((176, 144)) for each in blinking()[:40]]
    with closing(Demuxer(io.BytesIO(video(pictures, container, codec, **settings)))) as demuxer:
        packets = list(demuxer)
    reel, whole, checkpoints = Reel(), [], []
    decoder = Decoder(reel)
    for number, packet in enumerate(packets):
        whole += played(decoder.feed(number, packet))
        checkpoints.append((copy.deepcopy(reel), decoder.replay_from))
    whole += played(decoder.flush())
    assert len(whole) == 40
    assert checkpoints[-1][1] >= 20
    for saved, first in checkpoints:
        given, fresh = saved.index, Decoder(saved)
        rest = [s for n in range(first, len(packets)) for s in played(fresh.feed(n, packets[n]))]
        assert rest + played(fresh.flush()) == whole[given:]
