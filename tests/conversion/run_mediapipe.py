"""Runs in MediaPipe's environment. Prints its outputs for the crops in a .npz file, as JSON."""

import json
import sys

import mediapipe as mp
import numpy as np
from mediapipe.framework.formats.rect_pb2 import NormalizedRect
from mediapipe.python.solution_base import SolutionBase
from mediapipe.python.solutions import face_mesh  # noqa: F401 (registers the graph's options)

MESH_ALONE = """
input_stream: "image" input_stream: "roi" input_side_packet: "attention" output_stream: "landmarks"
node {
  calculator: "FaceLandmarkCpu"
  input_stream: "IMAGE:image" input_stream: "ROI:roi" output_stream: "LANDMARKS:landmarks"
  input_side_packet: "WITH_ATTENTION:attention"
}
"""

crops, outputs = np.load(sys.argv[1]), {}
for model, name in enumerate(["detector_near", "detector_far"]):
    with mp.solutions.face_detection.FaceDetection(model_selection=model) as detector:
        found = [detector.process(crop).detections[0] for crop in crops[name]]
    boxes = [each.location_data.relative_bounding_box for each in found]
    outputs[name] = [
        [each.score[0], box.xmin + box.width / 2, box.ymin + box.height / 2, box.width]
        for each, box in zip(found, boxes, strict=True)
    ]
whole = NormalizedRect(x_center=0.5, y_center=0.5, width=1, height=1)
with SolutionBase(graph_config=MESH_ALONE, side_inputs={"attention": True}) as mesh:
    fitted = [mesh.process({"image": crop, "roi": whole}).landmarks for crop in crops["mesh"]]
outputs["mesh"] = [[[point.x, point.y, point.z] for point in each.landmark] for each in fitted]
print(json.dumps(outputs))
