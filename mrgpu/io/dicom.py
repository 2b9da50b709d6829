"""DICOM files: whether they hold a photograph, and its pixels."""

import io
import logging
import warnings
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from numpy.typing import NDArray
from PIL.JpegImagePlugin import JpegImageFile

from mrgpu.errors import UngradableError, UnreadableImageError
from mrgpu.io.jpeg import decode_jpeg

if TYPE_CHECKING:
    from pydicom import Dataset

# pydicom's remarks on malformed values quote them, and a value may be a name or a birth date.
warnings.filterwarnings("ignore", module="pydicom")

HEAD = 1024
"""The bytes that `starts_as_dicom` needs."""

_PHOTOGRAPHY = ("OP", "XC")  # modalities: ophthalmic photography, and external cameras
_ANY_MODALITY = ("", "OT", "SC")
_ONE_WAVELENGTH = {"REDFREE", "RED", "BLUE", "FA", "ICG"}  # in Image Type
_ADOBE_RGB = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\0"  # JPEG's mark for "no color conversion"


def starts_as_dicom(head: bytes) -> bool:
    """By the mark after the preamble or, where that was left out, by the first tag and a UID."""
    starts_bare = head.startswith((b"\2\0", b"\x08\0", b"\0\x08", b"DICM"))
    return head[128:132] == b"DICM" or (starts_bare and b"1.2.840.10008." in head)


def read_dataset(file: IO[bytes], with_pixels: bool = False) -> "Dataset":
    import pydicom

    logging.getLogger("pydicom").setLevel(logging.CRITICAL)
    file.seek(0)
    if file.read(4) == b"DICM":
        file = io.BytesIO(bytes(128) + b"DICM" + file.read())
    file.seek(0)
    try:
        return pydicom.dcmread(file, stop_before_pixels=not with_pixels, force=True)
    except Exception as error:
        raise UnreadableImageError("the DICOM header is damaged") from error


def is_photograph(path: Path) -> bool:
    """False if the header says that it is something else: a report, a directory, an OCT scan."""
    with suppress(Exception), path.open("rb") as file:
        return not other_kind(read_dataset(file))
    return True  # A damaged file may be a photograph, and gets its error later.


def other_kind(header: "Dataset") -> str:
    """What the file holds, in the standard's words, or "" if that may be a photograph."""
    storage = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    kind, modality = getattr(storage, "name", ""), str(header.get("Modality") or "")
    if "Photograph" in kind:
        return ""
    if "Storage" in kind and "Secondary Capture" not in kind and not kind.startswith("VL "):
        is_mislabelled = "Image" in kind and "Tomography" not in kind and modality in _PHOTOGRAPHY
        return "" if is_mislabelled else kind.partition(" Storage")[0]
    is_one_in_color = header.get("SamplesPerPixel") == 3 and header.get("NumberOfFrames", 1) == 1
    may_be = is_one_in_color or modality in (*_PHOTOGRAPHY, *_ANY_MODALITY)
    return "" if may_be else "a scan"


def field_degrees(header: "Dataset") -> float | None:
    """Horizontal Field of View, unless it is absent or no camera has it."""
    degrees = header.get("HorizontalFieldOfView")
    return float(degrees) if isinstance(degrees, float) and 10 <= degrees <= 200 else None


def check_true_color(header: "Dataset") -> None:
    """Some pictures are stored as RGB though they were not taken in color."""
    needed = "a true color fundus photograph is needed"
    if header.get("SamplesPerPixelUsed") == 2:
        raise UngradableError(f"no true color, but a two-color (red and green) picture: {needed}")
    if _ONE_WAVELENGTH.intersection(header.get("ImageType") or ()):
        raise UngradableError(f"no true color, but a red-free picture or an angiogram: {needed}")


def read_pixels(file: IO[bytes]) -> NDArray[Any]:
    """The one frame, as RGB or grey, in the depth that it was stored in."""
    from pydicom import uid
    from pydicom.pixels.processing import apply_color_lut
    from pydicom.pixels.utils import pixel_array

    data = read_dataset(file, with_pixels=True)
    try:
        syntax = data.file_meta.setdefault("TransferSyntaxUID", _bare_syntax(data)).value
        is_jpeg = syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
        array = _decode_jpeg(data) if is_jpeg and data.BitsStored <= 8 else pixel_array(data)
        if data.PhotometricInterpretation == "PALETTE COLOR":
            return apply_color_lut(array, data)
    except Exception as error:  # Each of pydicom's decoders has its own kinds.
        problem = " ".join(str(error).split())
        raise UnreadableImageError(f"cannot decode the DICOM pixels: {problem}") from error
    return array


def _bare_syntax(data: "Dataset") -> str:
    """The transfer syntax of a file that states none."""
    from pydicom import uid

    if data["PixelData"].is_undefined_length:
        return uid.JPEGBaseline8Bit
    _, is_little_endian = data.original_encoding
    return uid.ExplicitVRLittleEndian if is_little_endian else uid.ExplicitVRBigEndian


def _decode_jpeg(data: "Dataset") -> NDArray[Any]:
    """The stream overrules the header, which is often wrong, and which pydicom would apply to
    colors that are RGB already. Only a stream that is silent on its colors follows the header."""
    from pydicom.encaps import get_frame

    stream = get_frame(data.PixelData, 0, number_of_frames=1)
    with JpegImageFile(io.BytesIO(stream)) as jpeg:
        if jpeg.size != (data.Columns, data.Rows):
            raise ValueError("their size is not the header's")
        says = "jfif" in jpeg.info or "adobe_transform" in jpeg.info
        says |= any(name == ord("R") or h * v > 1 for name, h, v, _ in jpeg.layer)
    if not says and data.PhotometricInterpretation == "RGB":
        stream = stream[:2] + _ADOBE_RGB + stream[2:]
    return decode_jpeg(stream, jpeg.size)
