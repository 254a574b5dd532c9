"""The WebSocket at `/v1/stream`."""
