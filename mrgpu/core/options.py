"""The choices that users have. Imports nothing, so that the command line starts at once."""

DEVICES = ("auto", "cpu", "cuda")
METHODS = ("default", "2012", "2017")
OPERATING_POINTS = ("specific", "sensitive")
KNN_ENGINES = ("mrgpu", "sklearn", "cuml")
