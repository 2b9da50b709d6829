import os
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image
from pydicom.encaps import encapsulate

from mrgpu.core.samples import RETINA
from mrgpu.errors import MrgpuError, UnreadableImageError
from mrgpu.io.images import read_mask, read_photograph
from tests.io.dicoms import write_dicom

PIXELS = np.asarray(Image.open(RETINA))[400:640, 100:420]
MASK = PIXELS[..., 1] > 120

# How the stored pixels differ from the upright ones, from the EXIF standard's table.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize(("enough", "shrink"), [(None, 1), (100, 2)])
def test_a_jpeg_comes_upright_whole_or_reduced(orientation, enough, shrink, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STORED[orientation](PIXELS)).save(tmp_path / "a.jpg", quality=95, exif=exif)
    photograph = read_photograph(tmp_path / "a.jpg", enough)
    upright = np.asarray(Image.fromarray(PIXELS).reduce(shrink), float)
    assert photograph.shape == PIXELS.shape[:2]
    assert np.abs(photograph.pixels - upright).mean() < 2


def test_every_valid_png_decodes(data):
    files = list((data / "formats" / "pngsuite").glob("*.png"))
    assert files
    for file in files:
        pixels = read_photograph(file).pixels
        with Image.open(file) as image:
            assert (pixels.shape, pixels.dtype) == ((image.height, image.width, 3), np.uint8)


@pytest.mark.parametrize(
    ("layout", "tags"),
    [
        ("deflated", {}),
        ("adobe", {}),
        ("jpeg", {"PlanarConfiguration": 1}),
        ("jpeg", {"PhotometricInterpretation": "RGB"}),
    ],
)
def test_dicom_keeps_its_colors_however_it_was_packed(layout, tags, tmp_path):
    photograph = read_photograph(write_dicom(tmp_path / "a.dcm", PIXELS, layout, **tags))
    assert np.abs(photograph.pixels - PIXELS.astype(float)).mean() < 2


@pytest.mark.parametrize("kind", ["YCbCr", "named RGB", "numbered RGB"])
def test_a_dicom_jpeg_without_markers_keeps_its_colors(kind, tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.jpg", quality=95, keep_rgb="RGB" in kind)
    stream = (tmp_path / "a.jpg").read_bytes()
    stream = stream[:2] + stream[4 + int.from_bytes(stream[4:6]) :]  # JFIF's or Adobe's
    if kind == "numbered RGB":
        stream = stream.replace(b"R\x11\0G\x11\0B", b"\1\x11\0\2\x11\0\3", 1)
        stream = stream.replace(b"R\0G\0B", b"\1\0\2\0\3", 1)
    tags = {"PixelData": encapsulate([stream]), "PhotometricInterpretation": "RGB"}
    photograph = read_photograph(write_dicom(tmp_path / "a.dcm", PIXELS, "jpeg", **tags))
    assert np.abs(photograph.pixels - PIXELS.astype(float)).mean() < 2


@pytest.mark.parametrize("frames", [2, [1, 1]])
def test_a_dicom_series_is_refused(frames, tmp_path):
    with pytest.raises(UnreadableImageError, match="not one photograph"):
        read_photograph(write_dicom(tmp_path / "a.dcm", PIXELS, NumberOfFrames=frames))


@pytest.mark.parametrize("suffix", ["tif", "png", "webp"])
def test_a_file_of_several_pictures_is_refused(suffix, tmp_path):
    first, second = map(Image.fromarray, (PIXELS, PIXELS[::-1]))
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=[second])
    with pytest.raises(UnreadableImageError, match="several pictures"):
        read_photograph(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize(("page", "kind"), [(PIXELS[::4, ::4], 0), (PIXELS[20:, 20:], 1)])
def test_a_thumbnail_is_no_second_picture(page, kind, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS)
    tifffile.imwrite(tmp_path / "a.tif", page, append=True, subfiletype=kind)
    assert np.array_equal(read_photograph(tmp_path / "a.tif").pixels, PIXELS)


def save(path):
    write_dicom(path, PIXELS) if path.suffix == ".dcm" else Image.fromarray(PIXELS).save(path)
    return path.read_bytes()


SUFFIXES = ["jpg", "png", "tif", "bmp", "webp", "ppm", "dcm"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("share", [0, 0.002, 0.5, 0.95])
def test_an_empty_or_truncated_file_is_unreadable(suffix, share, tmp_path):
    whole = save(path := tmp_path / f"a.{suffix}")
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(UnreadableImageError, match=r"\w"):
        read_photograph(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_damaged_header_gives_pixels_or_our_own_error(suffix, tmp_path):
    whole = np.frombuffer(save(path := tmp_path / f"a.{suffix}"), np.uint8)
    rng, refused = np.random.default_rng(0), 0
    for _ in range(40):
        damaged = whole.copy()
        damaged[rng.integers(0, 600 if suffix == "dcm" else 60, 3)] = rng.integers(0, 256, 3)
        path.write_bytes(damaged.tobytes())
        try:
            assert read_photograph(path).pixels.shape[2] == 3
        except UnreadableImageError:
            refused += 1
    assert refused


def test_a_missing_file_or_a_folder_is_unreadable(tmp_path):
    with pytest.raises(UnreadableImageError, match=r"No such file|cannot find"):
        read_photograph(tmp_path / "gone.jpg")
    with pytest.raises(UnreadableImageError, match="not a file"):
        read_photograph(tmp_path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.jpg")
    with pytest.raises(UnreadableImageError, match="not a file"):
        read_photograph(tmp_path / "a.jpg")


@pytest.mark.parametrize("side", [14_200, 60_000])
def test_an_oversized_image_is_refused_from_its_header(side, tmp_path):
    """These files have next to no pixels, so decoding would fail in another way."""
    png = bytearray(save(tmp_path / "a.png"))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    write_dicom(tmp_path / "a.dcm", PIXELS, Rows=side, Columns=side)
    for name in ("a.png", "a.dcm"):
        with pytest.raises(UnreadableImageError, match="200 megapixels"):
            read_photograph(tmp_path / name)


def with_palette(colors):
    image = Image.fromarray(MASK.astype(np.uint8))
    image.putpalette(colors)
    return image


def painted(mark, ground):
    return Image.fromarray(np.where(MASK[..., None], mark, ground).astype(np.uint8))


MASKS = {
    "1 bit": Image.fromarray(MASK),
    "0 and 1": Image.fromarray(MASK.astype(np.uint8)),
    "0 and 255": Image.fromarray(MASK * np.uint8(255)),
    "16 bits": Image.fromarray(MASK.astype(np.uint16)),
    "palette": with_palette([0, 0, 0, 128, 0, 0]),
    "palette without black": with_palette([68, 1, 84, 253, 231, 37]),
    "RGB": painted([0, 0, 255], [0, 0, 0]),
    "opaque RGBA": painted([255, 0, 0, 255], [0, 0, 0, 255]),
    "RGBA on transparent white": painted([255, 0, 0, 128], [255, 255, 255, 0]),
    "black on transparent": painted([0, 0, 0, 255], [0, 0, 0, 0]),
}


@pytest.mark.parametrize("name", MASKS)
def test_masks_of_every_kind_agree(name, tmp_path):
    MASKS[name].save(tmp_path / "mask.png")
    assert np.array_equal(read_mask(tmp_path / "mask.png", MASK.shape), MASK)


def test_a_mask_of_another_size_gives_both_sizes(tmp_path):
    MASKS["1 bit"].save(tmp_path / "mask.png")
    with pytest.raises(MrgpuError, match=r"320x240.*640x480"):
        read_mask(tmp_path / "mask.png", (480, 640))


def test_a_mask_on_a_colored_ground_is_refused(tmp_path):
    painted([255, 0, 0], [255, 255, 255]).save(tmp_path / "mask.png")
    with pytest.raises(MrgpuError, match="background"):
        read_mask(tmp_path / "mask.png", MASK.shape)
