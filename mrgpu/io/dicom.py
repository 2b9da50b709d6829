"""DICOM photographs: their pixels, and who they show with nothing that identifies the person."""

import hmac
import io
import warnings
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL.JpegImagePlugin import JpegImageFile

from mrgpu.errors import UnreadableImageError

if TYPE_CHECKING:
    from pydicom import Dataset

# pydicom's remarks on malformed values quote them, and a value may be a name or a birth date.
warnings.filterwarnings("ignore", module="pydicom")

# What anonymizers write for everybody. Grouping by it would make one patient of an archive.
_NOBODY = ("", "anon", "anonymous", "anonymized", "anonymised", "none", "unknown")


@dataclass(frozen=True)
class Subject:
    """`patient` is a pseudonym. `day` counts from an origin that is secret for each patient."""

    patient: str = ""
    eye: str = ""
    camera: str = ""
    day: int | None = None


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def is_document(path: Path) -> bool:
    """Whether the file says that it is no picture: a directory, a report, a PDF, measurements."""
    from pydicom.filereader import read_file_meta_info

    with suppress(Exception):  # A damaged file may be a photograph, and gets its error later.
        kind = read_file_meta_info(path).MediaStorageSOPClassUID
        return kind.name.endswith("Storage") and "Image" not in kind.name
    return False


def read_header(path: Path) -> "Dataset":
    import logging

    import pydicom

    logging.getLogger("pydicom").setLevel(logging.CRITICAL)
    try:
        return pydicom.dcmread(path, stop_before_pixels=True)
    except Exception as error:
        raise UnreadableImageError("the DICOM header is damaged") from error


def read_pixels(path: Path) -> NDArray[Any]:
    """The one frame, as RGB or grey, in the depth that it was stored in."""
    from pydicom import dcmread, uid
    from pydicom.pixels.processing import apply_color_lut
    from pydicom.pixels.utils import pixel_array

    try:
        data = dcmread(path)  # Given a path, `pixel_array` cannot read a deflated file.
        is_jpeg = data.file_meta.TransferSyntaxUID in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
        array = _decode_jpeg(data) if is_jpeg and data.BitsStored <= 8 else pixel_array(data)
        if data.PhotometricInterpretation == "PALETTE COLOR":
            return apply_color_lut(array, data)
    except Exception as error:  # Each of pydicom's decoders has its own kinds.
        problem = " ".join(str(error).split())
        raise UnreadableImageError(f"cannot decode the DICOM pixels: {problem}") from error
    return array


def _decode_jpeg(data: "Dataset") -> NDArray[Any]:
    """The stream overrules the header, which is often wrong, and which pydicom would apply to
    colors that are RGB already. Only a stream that is silent on its colors follows the header."""
    from pydicom.encaps import get_frame

    stream = io.BytesIO(get_frame(data.PixelData, 0, number_of_frames=1))
    with JpegImageFile(stream) as jpeg:
        if jpeg.size != (data.Columns, data.Rows):
            raise ValueError("their size is not the header's")
        says = "jfif" in jpeg.info or "adobe_transform" in jpeg.info
        says |= any(name == ord("R") or h * v > 1 for name, h, v, _ in jpeg.layer)
        if not says and data.PhotometricInterpretation == "RGB":
            jpeg.draft("YCbCr", None)  # which is to say, no conversion
        return np.asarray(jpeg)


def read_subject(path: Path, key: bytes) -> Subject:
    """What the header says. Whatever is missing or malformed is left unknown."""
    try:
        header = read_header(path)
        side = header.get("ImageLaterality") or header.get("Laterality")
        names = ("PatientID", "IssuerOfPatientID", "StudyDate", "ManufacturerModelName")
        patient, issuer, study_date, camera = (str(header.get(n) or "").strip() for n in names)
    except Exception:  # Decoding the file will report the damage in its row.
        return Subject()
    eye = {"L": "left", "R": "right"}.get(str(side), "")
    if patient.casefold() in _NOBODY:
        return Subject("", eye, camera)
    digest = hmac.digest(key, f"{issuer}\0{patient}".encode(), "sha256")
    day = None
    with suppress(ValueError):
        day = date.fromisoformat(study_date).toordinal() + int.from_bytes(digest[-4:])
    return Subject(f"p{digest[:8].hex()}", eye, camera, day)
