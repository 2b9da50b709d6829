"""The choices that users have. Imports nothing, so that the command line starts at once."""

DEVICES = ("auto", "cpu", "cuda")
METHODS = ("default", "2012", "2017")
OPERATING_POINTS = ("specific", "sensitive")
KNN_ENGINES = ("mrgpu", "sklearn", "cuml")


def check_field_degrees(degrees: float) -> float:
    if not 10 <= degrees <= 200:
        raise ValueError(f"field_degrees must be from 10 to 200, got {degrees:g}")
    return degrees
