import numpy as np
import pytest
import tifffile
from pydicom import uid

from mrgpu.errors import UnreadableImageError
from mrgpu.io.formats import is_photograph
from mrgpu.io.images import read_photograph
from tests.io.dicoms import write_dicom

PIXELS = np.full((8, 8, 3), 100, np.uint8)


@pytest.mark.parametrize(
    ("name", "head", "kind"),
    [
        ("a.RAF", b"FUJIFILMCCD-RAW 0201", "camera raw"),
        ("a.orf", b"IIRO\x08\0\0\0", "camera raw"),
        ("a.rw2", b"IIU\0\x18\0\0\0", "camera raw"),
        ("a.pef", b"anything", "camera raw"),
        ("a.jpg", b"\0\0\0\x1cftypheic\0\0\0\0mif1heic", "HEIC"),
        ("no suffix", b"\0\0\0\x1cftypavif\0\0\0\0avifmif1", "AVIF"),
        ("a.jxl", b"\xff\x0a", "JPEG XL"),
    ],
)
def test_an_unsupported_photograph_gets_an_error_that_names_its_format(name, head, kind, tmp_path):
    (file := tmp_path / name).write_bytes(head + bytes(100))
    assert is_photograph(file)
    with pytest.raises(UnreadableImageError, match=f"{kind} files are not supported"):
        read_photograph(file)


@pytest.mark.parametrize("name", ["a.dng", "a.tif"])
def test_the_preview_in_camera_raw_is_not_screened(name, tmp_path):
    with tifffile.TiffWriter(tmp_path / name) as tiff:
        tiff.write(PIXELS, subfiletype=1, subifds=1)
        tiff.write(np.zeros((64, 64), np.uint16), photometric="cfa")
    with pytest.raises(UnreadableImageError, match="camera raw"):
        read_photograph(tmp_path / name)


@pytest.mark.parametrize("text", [b"", b"BMI,age\n20,3", b"P1 was seen twice", b"\x08\0" * 99])
def test_other_files_are_no_photographs(text, tmp_path):
    (tmp_path / "notes").write_bytes(text)
    assert not is_photograph(tmp_path / "notes")


@pytest.mark.parametrize(
    ("storage", "tags", "expected"),
    [
        (uid.OphthalmicTomographyImageStorage, {"Modality": "OPT", "NumberOfFrames": 4}, False),
        (uid.OphthalmicThicknessMapStorage, {}, False),
        (uid.CTImageStorage, {"Modality": "CT"}, False),
        (uid.SecondaryCaptureImageStorage, {"Modality": "OPT", "SamplesPerPixel": 1}, False),
        (uid.SecondaryCaptureImageStorage, {"Modality": "OT"}, True),
        (uid.VLPhotographicImageStorage, {"Modality": "XC"}, True),
        (uid.OphthalmicPhotography8BitImageStorage, {"Modality": "OPT"}, True),
        ("1.2.3.4", {}, True),
    ],
)
def test_a_dicom_header_tells_photographs_from_scans(storage, tags, expected, tmp_path):
    file = write_dicom(tmp_path / "a.dcm", PIXELS, SOPClassUID=storage, **tags)
    assert is_photograph(file) == expected
    if not expected:
        with pytest.raises(UnreadableImageError, match="not a photograph"):
            read_photograph(file)
