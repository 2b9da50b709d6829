"""The failures that mrgpu explains to its users."""


class MrgpuError(Exception):
    """A failure whose message says what is wrong in the user's terms."""


class UnreadableImageError(MrgpuError):
    """A file or array that cannot be decoded as a photograph."""


class UngradableError(MrgpuError):
    """A photograph in which signs could not be seen if they were there."""


class DeviceError(MrgpuError):
    """The requested device cannot be used."""


class ModelError(MrgpuError):
    """A model file that is missing, damaged, or from a newer release."""
