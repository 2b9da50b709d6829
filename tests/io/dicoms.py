"""Ophthalmic DICOM files, as cameras write them."""

import io

from PIL import Image
from pydicom import Dataset, FileMetaDataset, encaps, uid

SECRETS = {
    "PatientID": "HOSP-448812",
    "PatientName": "Examplename^Zed",
    "PatientBirthDate": "20190704",
    "InstitutionName": "Examplehospital",
    "StudyDate": "20240125",
}
_ADOBE_YCBCR = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x01"


def write_dicom(path, pixels, layout="rgb", **tags):
    """`layout` is "rgb", "planar", "deflated", "jpeg" or "adobe" (a JPEG with Adobe's marker)."""
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    data.SOPInstanceUID = uid.generate_uid()
    data.Rows, data.Columns, data.SamplesPerPixel = pixels.shape
    data.BitsAllocated, data.BitsStored, data.HighBit, data.PixelRepresentation = 8, 8, 7, 0
    data.PhotometricInterpretation = "RGB"
    data.PlanarConfiguration = int(layout == "planar")
    if layout == "deflated":
        data.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    if layout in ("jpeg", "adobe"):
        jpeg, marker = io.BytesIO(), _ADOBE_YCBCR * (layout == "adobe")
        Image.fromarray(pixels).save(jpeg, "JPEG", quality=95, subsampling="4:2:2", extra=marker)
        data.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
        data.PhotometricInterpretation = "YBR_FULL_422"
        data.PixelData = encaps.encapsulate([jpeg.getvalue()])
    else:
        data.PixelData = (pixels.transpose(2, 0, 1) if layout == "planar" else pixels).tobytes()
    for name, value in {**SECRETS, **tags}.items():
        setattr(data, name, value)
    data.save_as(path, enforce_file_format=True)
    return path
