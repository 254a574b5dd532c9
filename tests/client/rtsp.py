"""Just enough of an RTSP camera: one client, H.264 interleaved over TCP, at its own pace."""

import io
import re
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import av

from benchmarks.videos import video

DESCRIPTION = "v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:0\r\n"


@contextmanager
def camera(pictures):
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        server.settimeout(20)
        serving = pool.submit(_serve, server, video(pictures, "h264", bf="0"))
        yield f"rtsp://127.0.0.1:{server.getsockname()[1]}/live"
        serving.result()


def _serve(server, stream):
    with server.accept()[0] as client, av.open(io.BytesIO(stream)) as source:
        request, sequence = "", 0
        while not request.startswith("PLAY"):
            request = client.recv(4096).decode()
            number, body = (
                re.search(r"CSeq: (\d+)", request)[1],
                DESCRIPTION * request.startswith("DESCRIBE"),
            )
            headers = (
                f"CSeq: {number}\r\nSession: 1\r\nTransport: "
                f"RTP/AVP/TCP;interleaved=0-1\r\nContent-Length: {len(body)}"
            )
            client.sendall(f"RTSP/1.0 200 OK\r\n{headers}\r\n\r\n{body}".encode())
        for index, packet in enumerate(source.demux()):
            for unit in filter(None, re.split(b"\0?\0\0\1", bytes(packet))):
                parts = [unit[at : at + 1400] for at in range(1, len(unit), 1400)]
                for at, part in enumerate(parts):
                    edges, sequence = 0x80 * (at == 0) | 0x40 * (at == len(parts) - 1), sequence + 1
                    payload = (
                        bytes([unit[0] & 0xE0 | 28, edges | unit[0] & 31]) + part
                        if parts[1:]
                        else unit
                    )
                    header = struct.pack(
                        ">cBHBBHII", b"$", 0, 12 + len(payload), 0x80, 96, sequence, 3000 * index, 1
                    )
                    client.sendall(header + payload)
            time.sleep(1 / 30)
