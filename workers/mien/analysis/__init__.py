"""Pixels in, frame results out. Knows nothing of HTTP or Redis."""
