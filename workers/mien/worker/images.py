"""From an image file to upright 8-bit RGB."""

import io
import warnings
from contextlib import suppress

import cv2
import numpy as np
import pillow_heif
import simplejpeg
from PIL import ExifTags, Image, UnidentifiedImageError

from mien.analysis.arrays import Pixels
from mien.protocol.errors import Code, MienError
from mien.protocol.limits import MAX_IMAGE_PIXELS, MAX_IMAGE_SIDE_PX

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.init()
Image.MAX_IMAGE_PIXELS = MAX_IMAGE_PIXELS
warnings.simplefilter("error", Image.DecompressionBombWarning)

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "TIFF", "GIF")
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""What each EXIF orientation needs."""
SHORT_JPEG_BYTES = 500_000
SENSOR_BITS = 12
"""Scientific cameras store up to this many bits, unscaled, in 16-bit files."""


def decode(data: bytes) -> Pixels:
    """(height, width, 3). Of an animation or a many-page file, the first picture."""
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as picture:
            if max(picture.size) > MAX_IMAGE_SIDE_PX:
                raise Image.DecompressionBombError
            return _pixels(picture, data)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise MienError(
            Code.TOO_MANY_PIXELS,
            f"The picture is over the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels, or of "
            f"{MAX_IMAGE_SIDE_PX} pixels on a side. Scale it down.",
        ) from None
    except UnidentifiedImageError:
        raise _unidentified(data) from None
    except MemoryError:
        raise
    except Exception as error:  # The decoders raise many kinds on damaged input.
        raise _damaged(str(error)) from None


def pixel_count(data: bytes) -> int:
    """As the header says. 0 if it cannot be read, or for a JPEG too short to take long."""
    if len(data) > SHORT_JPEG_BYTES or not data.startswith(b"\xff\xd8"):
        with suppress(Exception), Image.open(io.BytesIO(data), formats=FORMATS) as picture:
            return picture.width * picture.height
    return 0


def _pixels(picture: Image.Image, data: bytes) -> Pixels:
    if picture.format == "JPEG" and picture.mode == "RGB" and _turn(picture) is None:
        # The same pixels sooner. It refuses even harmless flaws, which Pillow then judges.
        with suppress(ValueError):
            return np.asarray(simplejpeg.decode_jpeg(data))
    if picture.format == "WEBP":
        turn, picture = _turn(picture), _webp(data) or picture
    else:
        picture.load()
        turn = _turn(picture)  # After loading, which is when Pillow itself turns a TIFF.
    if picture.mode[0] in "IF":
        picture = Image.fromarray(_eight_bit(np.asarray(picture)))
    elif picture.has_transparency_data:
        clear = picture.convert("RGBA")
        picture = Image.new("RGB", clear.size, "white")
        picture.paste(clear, mask=clear)
    if turn is not None:
        picture = picture.transpose(turn)
    return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))


def _webp(data: bytes) -> Image.Image | None:
    """Pillow's own decoder holds the GIL, so a huge picture would stop the heartbeat."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        return None
    order = cv2.COLOR_BGRA2RGBA if pixels.shape[2] == 4 else cv2.COLOR_BGR2RGB
    return Image.fromarray(cv2.cvtColor(pixels, order, pixels))


def _turn(picture: Image.Image) -> Image.Transpose | None:
    with suppress(Exception):  # Viewers show a picture whose EXIF is broken as it is stored.
        return UPRIGHT.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def _eight_bit(grey: np.ndarray) -> Pixels:
    grey = np.nan_to_num(grey, posinf=0, neginf=0).clip(0)
    peak = float(grey.max())
    bits = int(peak).bit_length()
    white = 1 if peak <= 1 else 2 ** (max(bits, 16) if bits > SENSOR_BITS else max(bits, 8)) - 1
    return np.asarray(np.multiply(grey, 255 / white, dtype=np.float32).round(), np.uint8)


def _unidentified(data: bytes) -> MienError:
    for name in FORMATS:
        _, accept = Image.OPEN[name]
        if accept and len(data) >= 16 and accept(data[:16]):
            return _damaged(f"its {name} header cannot be read")
    return MienError(
        Code.UNSUPPORTED_IMAGE,
        "This is not an image in a supported format. Send the bytes of a JPEG, PNG, WebP, HEIC, "
        "AVIF, BMP, TIFF or GIF file (with curl, use --data-binary @FILE or -F file=@FILE).",
    )


def _damaged(cause: str) -> MienError:
    detail = f"The image is cut off or damaged ({cause.strip()[:200]}). Send the whole file again."
    return MienError(Code.DAMAGED_IMAGE, detail)
