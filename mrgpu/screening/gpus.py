"""Which NVIDIA GPUs are present, and the versions that their results depend on."""

import ctypes
import importlib.metadata
import sys
from functools import cache
from itertools import islice

from mrgpu.errors import DeviceError

DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_OLD_DRIVER = "cudaErrorInsufficientDriver"
_USE_CUDA_12 = "uninstall cupy-cuda13x and install mrgpu's extra cuda12"
_BUILDS = (
    "cupy-cuda{}x",
    "cucim-cu{}",
    "cuml-cu{}",
    "nvidia-cublas-cu{}",
    "nvidia-cuda-nvrtc-cu{}",
)
_LIBRARIES = (
    *("numpy", "numba", "onnxruntime", "opencv-python-headless", "opencv-python"),
    *("cupy", "cucim", "cuml", "nvidia-cublas", "nvidia-cuda-nvrtc"),
    *(build.format(cuda) for build in _BUILDS for cuda in (12, 13)),
)


def find_gpus() -> list[str]:
    """A description of each visible GPU. Raises `DeviceError` with the reason if there is none."""
    # Importing CuPy takes a second or two, which machines with no driver are spared.
    try:
        ctypes.CDLL(DRIVER)
    except OSError as error:
        raise DeviceError("no NVIDIA driver is installed") from error
    try:
        from cupy.cuda import runtime
    except ModuleNotFoundError as error:
        raise DeviceError("CuPy is not installed: add mrgpu's extra cuda12 or cuda13") from error
    except ImportError as error:
        raise DeviceError(f"CuPy does not load ({one_line(error)})") from error
    try:
        cards = [runtime.getDeviceProperties(index) for index in range(runtime.getDeviceCount())]
        versions = f"driver {runtime.driverGetVersion()}, runtime {runtime.runtimeGetVersion()}"
    except RuntimeError as error:
        advice = f": update the driver, or {_USE_CUDA_12}" if _OLD_DRIVER in str(error) else ""
        raise DeviceError(f"CUDA finds no usable GPU ({one_line(error)}){advice}") from error
    return [
        f"{card['name'].decode()}, {card['totalGlobalMem'] / 2**30:.0f} GiB, "
        f"sm_{card['major']}{card['minor']}, id {card['uuid'].hex()[:8]}, CUDA {versions}"
        for card in cards
    ]


def check_generation(index: int) -> None:
    """Raises `DeviceError` if the installed CUDA cannot compile for this GPU."""
    from cupy.cuda import runtime

    card = runtime.getDeviceProperties(index)
    if runtime.runtimeGetVersion() >= 13000 and (card["major"], card["minor"]) < (7, 5):
        raise DeviceError(
            f"cuda:{index} has compute capability {card['major']}.{card['minor']}, "
            f"and CUDA 13 needs 7.5: {_USE_CUDA_12}"
        )


@cache
def library_versions() -> dict[str, str]:
    """The installed numerical libraries, whichever build of each it is."""
    # By name, since listing them all is slow, and trips over what an interrupted upgrade leaves.
    found = {name: importlib.metadata.distributions(name=name) for name in sorted(_LIBRARIES)}
    return {name: each.version for name in found for each in islice(found[name], 1)}


def one_line(error: BaseException) -> str:
    """The start of an error's message. CuPy's run to many lines."""
    return " ".join(str(error).split()).strip("= ")[:200] or type(error).__name__
