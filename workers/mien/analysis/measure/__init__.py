"""Measurements with a fixed meaning: pose, shape, appearance, eyes and quality."""
