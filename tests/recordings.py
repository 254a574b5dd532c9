"""Videos as cameras and editors leave them."""

import io

import av
import numpy as np

BEEP_AT_S = 1


def shifted(clip, container, seconds, add=lambda output: ()):
    """Moved before 0 in an MP4, frames are edited out. `add` gives further packets."""
    file = io.BytesIO()
    with av.open(io.BytesIO(clip)) as source, av.open(file, "w", container) as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux(video=0) if packet.size]
        for packet in packets:
            by = round(seconds / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts + by, packet.dts + by, stream
        output.mux(sorted([*packets, *add(output)], key=lambda each: each.dts * each.time_base))
    return file.getvalue()


def with_sound(clip, container, seconds, lead_s=0, rate=48_000):
    """The sound starts `lead_s` before the first frame, and beeps `BEEP_AT_S` after it."""

    def sound(output):
        times = np.arange(round((seconds + lead_s) * rate)) / rate - lead_s
        beep = np.sin(4000 * times) * (abs(times - BEEP_AT_S - 0.1) < 0.1) / 2
        frame = av.AudioFrame.from_ndarray(beep[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = rate, round(max(-lead_s, 0) * rate)
        track = output.add_stream("aac", rate, layout="mono")
        return track.encode(frame) + track.encode(None)

    return shifted(clip, container, max(lead_s, 0), sound)
