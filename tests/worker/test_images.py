"""Image files as people save them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from benchmarks.client import encode, largest_face
from mien.protocol.errors import Code, MienError
from mien.worker.images import FORMATS, decode
from tests.pictures import JPEG, PORTRAIT, centre, probabilities

GREY = np.asarray(PORTRAIT.convert("L"))
GREY_16 = Image.fromarray(GREY.astype(np.uint16) * 257)
PALETTE = PORTRAIT.quantize()
SMALL = {kind: encode(PORTRAIT.reduce(4), kind) for kind in FORMATS}
VARIANTS = {
    **{kind: (PORTRAIT, kind, {"quality": 92} if kind != "TIFF" else {}) for kind in FORMATS},
    "progressive JPEG": (PORTRAIT, "JPEG", {"progressive": True, "quality": 92}),
    "phone MPO": (
        PORTRAIT,
        "MPO",
        {"save_all": True, "append_images": [PORTRAIT.reduce(4)], "quality": 92},
    ),
    "animated GIF": (
        PORTRAIT,
        "GIF",
        {"save_all": True, "append_images": [ImageOps.flip(PORTRAIT)]},
    ),
    "animated WebP": (
        PORTRAIT,
        "WEBP",
        {"save_all": True, "append_images": [ImageOps.flip(PORTRAIT)], "quality": 92},
    ),
    "LZW TIFF": (PORTRAIT, "TIFF", {"compression": "tiff_lzw"}),
    "grey JPEG": (PORTRAIT.convert("L"), "JPEG", {"quality": 92}),
    "grey and alpha PNG": (PORTRAIT.convert("LA"), "PNG", {}),
    "palette PNG": (PALETTE, "PNG", {}),
    "palette PNG with transparency": (PALETTE, "PNG", {"transparency": bytes([255] * 255 + [250])}),
    "alpha PNG": (PORTRAIT.convert("RGBA"), "PNG", {}),
    "alpha WebP": (PORTRAIT.convert("RGBA"), "WEBP", {"lossless": True}),
    "CMYK JPEG": (PORTRAIT.convert("CMYK"), "JPEG", {"quality": 92}),
    "CMYK TIFF": (PORTRAIT.convert("CMYK"), "TIFF", {}),
    "16-bit PNG": (GREY_16, "PNG", {}),
    "16-bit TIFF": (GREY_16, "TIFF", {}),
    "10-bit HEIC": (GREY_16, "HEIF", {"quality": 92}),
    "broken EXIF": (PORTRAIT, "JPEG", {"exif": b"Exif\0\0II*\0\x08\0\0\0\xff\xff", "quality": 92}),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_gives_the_plain_result(service, variant):
    picture, kind, options = VARIANTS[variant]
    plain, face = (
        largest_face(service, PORTRAIT),
        largest_face(service, encode(picture, kind, **options)),
    )
    assert centre(face) == pytest.approx(centre(plain), abs=1.5)
    assert face["emotion"]["label"] == plain["emotion"]["label"]
    assert probabilities(face) == pytest.approx(probabilities(plain), abs=0.15)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(kind, orientation):
    upright = np.asarray(PORTRAIT.reduce(3))
    # From the EXIF standard: 5-8 store rows as columns; then some reverse rows, columns or both.
    stored = upright[
        :: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1
    ]
    stored = stored.transpose(1, 0, 2) if orientation > 4 else stored
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    decoded = decode(encode(stored, kind, exif=exif.tobytes()))
    assert np.abs(decoded.astype(int) - upright).mean() < 10


@pytest.mark.parametrize(
    "deep",
    [
        GREY.astype(np.uint16) * 257,
        (GREY.astype(np.uint16) * 257).astype(">u2"),
        (GREY / 255 * 4095).astype(np.uint16),
        GREY.astype(np.int32),
        GREY.astype(np.float32) / 255,
    ],
)
def test_deep_grey_keeps_its_tones(deep):
    assert (decode(encode(deep, "TIFF")) == GREY[..., None]).all()


def test_transparent_pixels_are_white_whatever_they_hide():
    hidden = PORTRAIT.convert("RGBA")
    hidden.putalpha(0)
    assert (decode(encode(hidden)) == 255).all()


def test_a_jpeg_with_stray_bytes_as_webcams_write_is_whole():
    assert (decode(JPEG[:-2] + bytes(40) + JPEG[-2:] + bytes(9)) == decode(JPEG)).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", FORMATS)
@given(share=st.floats(0.02, 0.9))
def test_a_cut_off_file_is_called_damaged(kind, share):
    with pytest.raises(MienError) as refusal:
        decode(SMALL[kind][: 16 + int(len(SMALL[kind]) * share)])
    assert refusal.value.code is Code.DAMAGED_IMAGE


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    kind=st.sampled_from(FORMATS), at=st.integers(0, 400), noise=st.binary(min_size=1, max_size=4)
)
def test_a_corrupted_file_gives_pixels_or_a_client_error(kind, at, noise):
    try:
        pixels = decode(SMALL[kind][:at] + noise + SMALL[kind][at + len(noise) :])
    except MienError as error:
        outcome = error.problem().status // 100 == 4
    else:
        outcome = pixels.dtype == np.uint8 and pixels.shape[2:] == (3,)
    assert outcome
