"""Which files of a folder or a zip are meant for Mien. A single file is judged by its bytes."""

from pathlib import PurePath

_IMAGES = ".avif .bmp .heic .heif .jfif .jpe .jpeg .jpg .png .tif .tiff .webp"
_VIDEOS = (
    ".264 .265 .3g2 .3gp .asf .avi .f4v .flv .gif .h264 .h265 .hevc .m2t .m2ts .m4v .mkv .mov .mp4 "
    ".mpeg .mpg .mts .qt .ts .vob .webm .wmv"
)
IMAGES, VIDEOS = set(_IMAGES.split()), set(_VIDEOS.split())
MEDIA = IMAGES | VIDEOS


def is_hidden(path: PurePath) -> bool:
    """Such as the copies that macOS makes of each file's attributes."""
    return any(part.startswith(".") or part == "__MACOSX" for part in path.parts)
