"""The ONNX Runtime sessions, on the device that the operator asked for."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from mien.analysis.arrays import Floats
from mien.analysis.buckets import Arrays, Buckets
from mien.analysis.steps import Call

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read when the library loads.
import onnxruntime

PACKAGED = Path(__file__).parent / "models"
NAMES = ("detector_near", "detector_far", "mesh", "expression")
CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
BATCH_PIXELS = {"cpu": 50_000, "cuda": 10_000_000}
"""The most input pixels in one run. On a CPU, a batch that outgrows the cache gets slower."""

log = logging.getLogger(__name__)


class SetupError(Exception):
    """The models cannot be loaded as asked. The message says what to do."""


class Networks:
    def __init__(
        self,
        folder: Path | None = None,
        device: Literal["auto", "cpu", "cuda"] = "cpu",
        threads: int = 1,
        names: Iterable[str] = NAMES,
    ) -> None:
        onnxruntime.disable_telemetry_events()
        self.folder = folder or PACKAGED
        files = {name: _read(self.folder, name) for name in names}
        self.digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        self.device: Literal["cpu", "cuda"] = "cpu" if device == "cpu" else "cuda"
        try:
            sessions = _open(files, self.device, threads)
        except _NoCudaError as error:
            if device == "cuda":
                raise SetupError(
                    f"--device cuda was asked for, but {error}. Install onnxruntime-gpu "
                    "in place of onnxruntime (`make gpu`), or use --device cpu."
                ) from error
            log.info("Not using a GPU: %s", error)
            self.device = "cpu"
            sessions = _open(files, self.device, threads)
        self._runners = {
            name: Buckets(session, "cuda") if self.device == "cuda" else _plainly(session)
            for name, session in sessions.items()
        }
        log.info("Models run on %s with %d thread(s)", self.device, threads)

    def run(self, call: Call) -> list[Floats]:
        count, height, width = call.inputs[0].shape[:3]
        step = max(1, BATCH_PIXELS[self.device] // (height * width))
        if count <= step:
            outputs = self._runners[call.network](call.inputs)
            return [output.astype(np.float64) for output in outputs]
        runs = [
            self.run(Call(call.network, tuple(x[at : at + step] for x in call.inputs)))
            for at in range(0, count, step)
        ]
        return list(map(np.concatenate, zip(*runs, strict=True)))


class _NoCudaError(Exception):
    pass


def _plainly(session: onnxruntime.InferenceSession) -> Callable[[Arrays], list[NDArray[Any]]]:
    names = [each.name for each in session.get_inputs()]
    return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))


def session_options(device: str, threads: int) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if device == "cuda":  # It has no int8 convolution, so the weights become floats once, here.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
    return options


def _read(folder: Path, name: str) -> bytes:
    try:
        return (folder / f"{name}.onnx").read_bytes()
    except OSError as error:
        raise SetupError(
            f"Cannot read the model {error.filename}: {error.strerror}. Point MIEN_MODEL_DIR at a "
            f"copy of {PACKAGED}, or unset it; if that folder lacks the file, reinstall Mien."
        ) from error


def _open(
    files: dict[str, bytes], device: str, threads: int
) -> dict[str, onnxruntime.InferenceSession]:
    options = session_options(device, threads)
    providers: list[object] = [CPU]
    if device == "cuda":
        if CUDA not in onnxruntime.get_available_providers():
            raise _NoCudaError("this build of ONNX Runtime has no CUDA provider")
        onnxruntime.preload_dlls()
        # TF32 would move results away from the CPU's; a search for kernels would stall new shapes.
        providers.insert(0, (CUDA, {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}))
    sessions = {}
    for name, data in files.items():
        try:
            session = onnxruntime.InferenceSession(data, options, providers, enable_fallback=False)
        except Exception as error:
            if device == "cuda":
                raise _NoCudaError(f"CUDA failed to start ({error})") from error
            raise SetupError(
                f"{name}.onnx is not a usable model ({error}). Reinstall it."
            ) from error
        # The GPU build lists CUDA as available even where it then falls back to the CPU.
        if device == "cuda" and session.get_providers()[0] != CUDA:
            raise _NoCudaError("the CUDA provider did not start (no GPU, driver or CUDA libraries)")
        sessions[name] = session
    return sessions
