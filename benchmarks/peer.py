"""Times MediaPipe Face Landmarker for benchmarks/speed.py, in MediaPipe's own environment.

Arguments: the .task file, a .npy file of RGB frames, and the frame rate. For each line of input,
`video` or `image`, it runs all frames and prints the CPU seconds and the number with a face.
"""

import sys
import time

import mediapipe as mp
import numpy as np


def main() -> None:
    task, frames, fps = sys.argv[1], np.load(sys.argv[2]), float(sys.argv[3])
    vision = mp.tasks.vision
    for mode in map(str.strip, sys.stdin):
        options = vision.FaceLandmarkerOptions(
            base_options=mp.tasks.BaseOptions(model_asset_path=task),
            running_mode=vision.RunningMode[mode.upper()],
            output_face_blendshapes=True,
            output_facial_transformation_matrixes=True,
        )
        with vision.FaceLandmarker.create_from_options(options) as landmarker:
            found, started = 0, time.process_time()
            for index, frame in enumerate(frames):
                image = mp.Image(mp.ImageFormat.SRGB, frame)
                if mode == "video":
                    result = landmarker.detect_for_video(image, round(1000 * index / fps))
                else:
                    result = landmarker.detect(image)
                found += bool(result.face_landmarks)
            print(time.process_time() - started, found, flush=True)


if __name__ == "__main__":
    main()
