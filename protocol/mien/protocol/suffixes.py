"""Which files of a folder or a zip are meant for Mien. A single file is judged by its bytes."""

from pathlib import PurePath

IMAGES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif", ".bmp", ".tif", ".tiff"}  # fmt: skip
VIDEOS = {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".flv", ".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".wmv", ".asf", ".gif", ".h264"}  # fmt: skip
MEDIA = IMAGES | VIDEOS


def is_hidden(path: PurePath) -> bool:
    """Such as the copies that macOS makes of each file's attributes."""
    return any(part.startswith(".") or part == "__MACOSX" for part in path.parts)
