"""The failures that mrgpu explains to its users."""


class MrgpuError(Exception):
    """A failure whose message says what is wrong in the user's terms."""


class UnreadableImageError(MrgpuError):
    """A file or array that cannot be decoded as a photograph."""


class UngradableError(MrgpuError):
    """A photograph in which signs could not be seen if they were there.

    `gradable_share` is the share of the field that could be graded, where it was measured.
    """

    def __init__(self, reason: str, gradable_share: float | None = None) -> None:
        super().__init__(reason)
        self.gradable_share = gradable_share


class DeviceError(MrgpuError):
    """The requested device cannot be used."""


class ModelError(MrgpuError):
    """A model file that is missing, damaged, or from a newer release."""


class ManifestError(MrgpuError):
    """A manifest that cannot be read, or that can be read in two ways."""


class LedgerError(MrgpuError):
    """An output folder that is in use, damaged, or holds the results of another kind of run."""


class RunBusyError(LedgerError):
    """An output folder that another mrgpu command is writing to."""
