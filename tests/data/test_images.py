"""Decoding gives the picture that a person would see."""

import numpy as np
import pytest
from data.builders import encoded, noise_jpeg, png_that_claims, put, put_parquet, put_tar
from PIL import Image, ImageDraw, PngImagePlugin

from seensaid.data import ImageFault, decode_image, read_dataset

RED = (255, 0, 0)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [*((kind, "RGB") for kind in ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")), ("JPEG", "CMYK")],
)
def test_every_kind_decodes_to_rgb(kind, mode):
    image = decode_image(encoded(Image.new("RGB", (16, 8), RED).convert(mode), kind))
    assert (image.mode, image.size) == ("RGB", (16, 8))
    assert image.getpixel((3, 3)) == pytest.approx(RED, abs=4)


def test_exif_rotation_is_applied_in_files_tars_and_parquet(tmp_path):
    upright = Image.new("RGB", (64, 32), "blue")
    upright.paste(RED, (0, 0, 32, 32))
    exif = Image.Exif()
    exif[0x0112] = 6
    data = encoded(upright.rotate(90, expand=True), "JPEG", exif=exif)
    for path in (
        put(tmp_path / "a.jpg", data),
        put_tar(tmp_path / "a.tar", [("a.jpg", data)]),
        put_parquet(tmp_path / "a.parquet", [{"image": data}]),
    ):
        image = decode_image(next(read_dataset(path).read_images([0])))
        assert image.size == (64, 32)
        assert image.getpixel((8, 16)) == pytest.approx(RED, abs=4)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparent_pixels_become_white(mode):
    image = Image.new(mode, (32, 32), 0)
    if mode == "P":
        image.putpalette([0] * 6)
        image.info["transparency"] = 0
    ImageDraw.Draw(image).ellipse((8, 8, 24, 24), fill=1 if mode == "P" else "black")
    decoded = decode_image(encoded(image))
    assert (decoded.getpixel((0, 0)), decoded.getpixel((16, 16))) == ((255, 255, 255), (0, 0, 0))


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_sixteen_bits_are_scaled_and_not_clipped(kind):
    ramp = np.arange(256)[None]
    decoded = decode_image(encoded(Image.fromarray((ramp * 257).astype(np.uint16)), kind))
    assert (np.asarray(decoded)[..., 1] == ramp).all()


@pytest.mark.parametrize(("min_side", "side"), [(None, 256), (64, 64), (65, 128), (300, 256)])
def test_a_jpeg_is_reduced_no_further_than_asked(min_side, side):
    assert decode_image(noise_jpeg(0), min_side).size == (side, side)


@pytest.mark.parametrize("data", [noise_jpeg(0)[:20_000], b"", b"<html>Not found</html>"], ids=len)
@pytest.mark.parametrize("min_side", [None, 32])
def test_damaged_bytes_are_a_fault_of_that_image(data, min_side):
    with pytest.raises(ImageFault) as fault:
        decode_image(data, min_side)
    assert fault.value.issue == "unreadable_image"


def test_a_huge_image_is_refused_from_its_header_with_its_size():
    limit = Image.MAX_IMAGE_PIXELS
    with pytest.raises(ImageFault, match="30,000×30,000 pixels"):
        decode_image(png_that_claims(30_000))
    assert limit == Image.MAX_IMAGE_PIXELS


def test_names_that_are_not_image_files_are_faults_and_spare_the_rest(tmp_path):
    names = [tmp_path, tmp_path / ("x" * 300), "a\0.jpg", "", put(tmp_path / "a.jpg", "A")]
    *faults, last = read_dataset([{"image": name} for name in names]).read_images(range(5))
    assert [type(fault) for fault in faults] == [ImageFault] * 4
    assert last == b"A"


def test_the_original_size_survives_a_reduced_decode_and_is_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    image = decode_image(encoded(Image.new("RGB", (400, 200)), "JPEG", exif=exif), min_side=50)
    assert (image.size, image.info["original_size"]) == ((50, 100), (200, 400))


@pytest.mark.parametrize("metadata", ["profile", "text"])
def test_large_metadata_spoils_no_png(metadata):
    text = PngImagePlugin.PngInfo()
    text.add_text("workflow", "x" * 3_000_000, zip=True)
    options = {"icc_profile": bytes(1_500_000)} if metadata == "profile" else {"pnginfo": text}
    assert decode_image(encoded(Image.new("RGB", (4, 2), "red"), **options)).getpixel((0, 0)) == (255, 0, 0)
    assert PngImagePlugin.MAX_TEXT_CHUNK == 2**20


@pytest.mark.parametrize(
    ("module", "kind"), [("PIL", "AVIF"), ("pillow_jxl", "JXL"), ("pillow_heif", "HEIF")]
)
def test_newer_formats_are_pairs_and_decode(tmp_path, module, kind):
    getattr(pytest.importorskip(module), "register_heif_opener", lambda: None)()
    put(tmp_path / f"kite.{kind}", encoded(Image.new("RGB", (32, 16), "red"), kind))
    image = decode_image(next(read_dataset(tmp_path).read_images([0])))
    assert (image.size, image.getpixel((9, 9))) == ((32, 16), pytest.approx((255, 0, 0), abs=12))


def test_a_format_that_is_not_read_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("seensaid.data.images.find_spec", lambda name: None)
    for name in ("kite.jxl", "kite.txt", "logo.psd", "logo.txt"):
        put(tmp_path / name, "x")
    notes = " ".join(read_dataset(tmp_path).notes)
    assert "JPEG XL is not read" in notes and "(.psd): logo.psd" in notes
    with pytest.raises(ImageFault, match=r"JPEG XL .*\[jxl\]"):
        decode_image(b"\xff\x0a")
