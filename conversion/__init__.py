"""Build-time tools that turn MediaPipe's TFLite face models into ONNX. Not part of the wheel."""
