"""Times MediaPipe Face Landmarker for peer.py, in MediaPipe's own environment.

Arguments: the .task file, a .npy file of RGB frames, and the frame rate. For each line of input,
`video` or `image` and a step, it prints the CPU milliseconds a frame and the share with a face.
"""

import sys
import time

import mediapipe as mp
import numpy as np


def main() -> None:
    task, frames, fps = sys.argv[1], np.load(sys.argv[2]), float(sys.argv[3])
    vision = mp.tasks.vision
    for mode, step in map(str.split, sys.stdin):
        chosen = frames[:: int(step)]
        options = vision.FaceLandmarkerOptions(
            base_options=mp.tasks.BaseOptions(model_asset_path=task),
            running_mode=vision.RunningMode[mode.upper()],
            output_face_blendshapes=True,
            output_facial_transformation_matrixes=True,
        )
        with vision.FaceLandmarker.create_from_options(options) as landmarker:
            found, started = 0, time.process_time()
            for index, frame in enumerate(chosen):
                image = mp.Image(mp.ImageFormat.SRGB, frame)
                if mode == "video":
                    result = landmarker.detect_for_video(image, round(1000 * index / fps))
                else:
                    result = landmarker.detect(image)
                found += bool(result.face_landmarks)
            took_ms = 1000 * (time.process_time() - started)
            print(took_ms / len(chosen), found / len(chosen), flush=True)


if __name__ == "__main__":
    main()
