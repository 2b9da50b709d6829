import io
import os
import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from pydicom.encaps import encapsulate

from mrgpu.core.samples import RETINA
from mrgpu.errors import MrgpuError, UngradableError, UnreadableImageError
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


def as_jpeg(pixels=PIXELS, kind="JPEG", **options):
    Image.fromarray(pixels).save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def decoded(content):
    return read_photograph(io.BytesIO(content)).pixels


END = b"\xff\xd9"
QUIRKS = {
    "none": lambda jpeg: jpeg,
    "a new JFIF version": lambda jpeg: jpeg.replace(b"JFIF\0\1", b"JFIF\0\2", 1),
    "a phone's scan header": lambda jpeg: jpeg.replace(b"\3\x11\0\x3f\0", b"\3\x11\0\0\0", 1),
    "bytes between segments": lambda jpeg: jpeg.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1),
    "padding": lambda jpeg: jpeg[:-2] + bytes(200) + END,
    "a video after it": lambda jpeg: jpeg + b"\0\0\0\x18ftypmp42" * 20,
}


@pytest.mark.parametrize("name", QUIRKS)
def test_a_jpegs_quirk_is_harmless_and_hides_no_cut(name):
    jpeg = QUIRKS[name](whole := as_jpeg())
    assert name == "none" or jpeg != whole
    assert np.array_equal(decoded(jpeg), np.asarray(Image.open(io.BytesIO(whole))))
    with pytest.raises(UnreadableImageError, match="truncated"):
        decoded(jpeg[: len(jpeg) * 7 // 10] + END)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("filling", [0, 1, 20])
def test_a_cut_jpeg_is_unreadable_though_it_has_an_end_marker(progressive, filling, tmp_path):
    whole = as_jpeg(quality=95, progressive=progressive)
    cut = whole[: len(whole) * 7 // 10] + bytes(filling * len(whole) * 3 // 10) + END
    dicom = write_dicom(tmp_path / "a.dcm", PIXELS, "jpeg", PixelData=encapsulate([cut]))
    for source in (io.BytesIO(cut), Image.open(io.BytesIO(cut)), dicom):
        with pytest.raises(UnreadableImageError, match="truncated"):
            read_photograph(source)


def test_a_png_with_a_wrong_checksum_is_unreadable():
    png = bytearray(as_jpeg(kind="PNG", compress_level=0))
    png[-3000:-2000] = bytes(1000)
    with pytest.raises(UnreadableImageError):
        decoded(png)


@pytest.mark.parametrize(
    ("second", "passes"),
    [(PIXELS[::-1], False), (PIXELS[:-40, :-40], False), (PIXELS[::2, ::2], True), (MASK, True)],
)
def test_a_jpeg_may_hold_a_preview_or_a_gain_map_but_no_second_picture(second, passes):
    more = [Image.fromarray(second).convert("L" if second.ndim == 2 else "RGB")]
    mpo = as_jpeg(kind="MPO", save_all=True, append_images=more)
    if passes:
        assert np.array_equal(decoded(mpo), decoded(as_jpeg()))
    else:
        with pytest.raises(UnreadableImageError, match="several pictures"):
            decoded(mpo)


def deep(white, pixels=PIXELS):
    return np.rint(pixels * (white / 255)).astype(np.uint16)


@pytest.mark.parametrize("compression", [None, "zlib", "lzw"])
@pytest.mark.parametrize("samples", [PIXELS, deep(4095), deep(65535), np.float32(PIXELS / 255)])
def test_a_planar_tiff_gives_the_same_pixels(samples, compression, tmp_path):
    options = {"photometric": "rgb", "planarconfig": "separate", "compression": compression}
    tifffile.imwrite(tmp_path / "a.tif", samples.transpose(2, 0, 1), **options)
    assert np.array_equal(read_photograph(tmp_path / "a.tif").pixels, PIXELS)


@pytest.mark.parametrize("options", [{}, {"subfiletype": 1}, {"subifds": 1}])
def test_a_tiffs_thumbnail_may_come_first(options, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(PIXELS[::4, ::4], **options)
        tiff.write(deep(4095), photometric="rgb")
    assert np.array_equal(read_photograph(tmp_path / "a.tif").pixels, PIXELS)


@pytest.mark.parametrize(
    ("mode", "compression"), [("RGB", "raw"), ("RGB", "jpeg"), ("CMYK", "tiff_lzw"), ("P", "raw")]
)
def test_a_tiff_comes_upright_in_any_color_space(mode, compression):
    stored = Image.fromarray(STORED[6](PIXELS)).convert(mode, palette=Image.Palette.ADAPTIVE)
    stored.save(stream := io.BytesIO(), "TIFF", compression=compression, tiffinfo={0x0112: 6})
    assert np.abs(read_photograph(stream).pixels - PIXELS.astype(float)).mean() < 3


@pytest.mark.parametrize("white", [1023, 4095, 16383, 65535])
@pytest.mark.parametrize("color", [(65535,) * 3, (40000,) * 3, (0, 65535, 65535)])
def test_a_label_or_a_hot_pixel_does_not_darken_deep_color(white, color):
    samples = deep(white)
    samples[:30, :90], samples[0, 100, 1] = color, 50000
    png = cv2.imencode(".png", samples[..., ::-1])[1].tobytes()
    assert np.array_equal(decoded(png)[30:], PIXELS[30:])


def test_a_dim_16_bit_photograph_is_not_taken_for_14_bits():
    dim = (PIXELS * (75 / PIXELS.max())).astype(np.uint8)
    assert np.array_equal(decoded(imagecodecs.png_encode(deep(65535, dim))), dim)


@pytest.mark.parametrize(("samples", "bits"), [(PIXELS, 8), (deep(4095), 12), (deep(4095), 16)])
def test_jpeg_2000_keeps_its_depth(samples, bits):
    content = imagecodecs.jpeg2k_encode(samples, bitspersample=bits, reversible=True)
    assert np.array_equal(decoded(content), PIXELS)
    with pytest.raises(UnreadableImageError):
        decoded(content[: len(content) // 2] + END)


@pytest.mark.parametrize("layout", ["rgb", "jpeg"])
@pytest.mark.parametrize("missing", ["preamble", "preamble and mark", "meta information"])
def test_dicom_needs_no_preamble(layout, missing, tmp_path):
    whole = write_dicom(tmp_path / "a.dcm", PIXELS, layout).read_bytes()
    meta = pydicom.dcmread(tmp_path / "a.dcm").file_meta.FileMetaInformationGroupLength
    start = {"preamble": 128, "preamble and mark": 132, "meta information": 144 + meta}[missing]
    assert np.array_equal(decoded(whole[start:]), decoded(whole))


@pytest.mark.parametrize(
    "tags", [{"SamplesPerPixelUsed": 2}, {"ImageType": ["ORIGINAL", "PRIMARY", "", "REDFREE"]}]
)
def test_dicom_that_was_not_taken_in_true_color_is_ungradable(tags, tmp_path):
    with pytest.raises(UngradableError, match="no true color"):
        read_photograph(write_dicom(tmp_path / "a.dcm", PIXELS, **tags))


def test_a_pil_image_comes_upright_and_is_left_as_it_was():
    exif = Image.Exif()
    exif[0x0112] = 6
    image = Image.open(io.BytesIO(as_jpeg(STORED[6](PIXELS), "PNG", exif=exif)))
    for _ in ("as opened", "once loaded"):
        assert np.array_equal(read_photograph(image).pixels, PIXELS)
        assert np.array_equal(np.asarray(image), STORED[6](PIXELS))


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


def test_a_full_size_preview_that_no_index_lists_is_left_aside():
    """Twelve of HRF's photographs hold one."""
    file = io.BytesIO()
    for color in ("red", "blue"):
        Image.new("RGB", (64, 64), color).save(file, "JPEG")
    assert read_photograph(file).pixels[0, 0].argmax() == 0
