"""Telling a file's format, and whether it is a photograph, from its name and first bytes."""

import re
from pathlib import Path

from mrgpu.io import dicom

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "camera raw": rb"FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0|II\*\0....CR|....ftypcrx |FOVb|\0MRM",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "WEBP": rb"RIFF....WEBP",
    "PPM": rb"P[1-6]\s+(#.*?\n\s*)*\d+\s+\d+\s",
    "JPEG2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb"....ftyp(avi[fs]|mif1.{4,20}avif)",
    "HEIC": rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "Photoshop": rb"8BPS",
}
_SUFFIXES = {
    "camera raw": r"3fr|arw|cr[23w]|dcr|dng|erf|fff|iiq|kdc|m[er]w|mef|mos|nef|nrw|orf|pef|ra[fw]"
    r"|rw[2l]|sr[2fw]|x3f",
    "AVIF": r"avif",
    "HEIC": r"hei[cf]|hif",
    "JPEG XL": r"jxl",
}
_READABLE_SUFFIX = r"bmp|dcm|dicom|j2[ck]|jfif|jp[2es]|jpe?g|mpo|png|ppm|tiff?|webp"
UNSUPPORTED = (*_SUFFIXES, "Photoshop")
"""Formats that cannot be decoded. Such a photograph gets an error, and is not passed over."""


def format_of(head: bytes, suffix: str = "") -> str:
    """Pillow's name for the format, "DICOM", one of `UNSUPPORTED`, or "" if it is unknown.

    `head` is the file's first `dicom.HEAD` bytes.
    """
    if dicom.starts_as_dicom(head):
        return "DICOM"
    by_head = next((n for n, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), "")
    by_name = next((n for n, names in _SUFFIXES.items() if _has(suffix, names)), "")
    # Most camera raw is TIFF inside, where a decoder would find only the preview.
    return by_name if by_name and by_head in ("", "TIFF") else by_head


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return dicom.starts_as_dicom(file.read(dicom.HEAD))


def is_photograph(file: Path) -> bool:
    """By its suffix or, as DICOM files often have none, by its first bytes."""
    if file.name.startswith("._"):  # macOS's notes on the file of the same name
        return False
    head = b""
    try:
        if file.is_file():
            with file.open("rb") as stream:
                head = stream.read(dicom.HEAD)
    except OSError:
        return True  # Nothing rules it out, and its row will say why it cannot be read.
    kind = format_of(head, file.suffix)
    if kind == "DICOM":
        return dicom.is_photograph(file)
    return bool(kind) or _has(file.suffix, _READABLE_SUFFIX)


def _has(suffix: str, names: str) -> bool:
    return bool(re.fullmatch(rf"\.({names})", suffix, re.IGNORECASE))
