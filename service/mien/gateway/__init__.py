"""The HTTP and WebSocket front. It never decodes or analyses a picture."""
