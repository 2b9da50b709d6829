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


def write_dicom(path, pixels, layout="rgb", **tags):
    """`layout` is "rgb", "planar" or "jpeg"."""
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    data.SOPInstanceUID = uid.generate_uid()
    data.Rows, data.Columns, data.SamplesPerPixel = pixels.shape
    data.BitsAllocated, data.BitsStored, data.HighBit, data.PixelRepresentation = 8, 8, 7, 0
    data.PhotometricInterpretation = "RGB"
    data.PlanarConfiguration = int(layout == "planar")
    if layout == "jpeg":
        Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=95, subsampling="4:2:2")
        data.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
        data.PhotometricInterpretation = "YBR_FULL_422"
        data.PixelData = encaps.encapsulate([jpeg.getvalue()])
    else:
        data.PixelData = (pixels.transpose(2, 0, 1) if layout == "planar" else pixels).tobytes()
    for name, value in {**SECRETS, **tags}.items():
        setattr(data, name, value)
    data.save_as(path, enforce_file_format=True)
    return path
