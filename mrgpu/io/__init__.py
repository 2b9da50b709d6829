"""Reading what users bring: images, DICOM files, manifests and spreadsheets."""
