"""What the pipeline may ask of a device."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike, NDArray

from mrgpu_kernels.network.layers import Network
from mrgpu_kernels.runtime.language import Array, Kernel

if TYPE_CHECKING:
    from mrgpu_kernels.network.activations import Runner

Shape = int | tuple[int, ...]


class Backend(ABC):
    """Memory and launches on one device. Safe to share between threads.

    Outside kernels, a device array is only reshaped, indexed along its first axis, and asked for
    its shape and dtype. Another thread may use an array once the thread that wrote it has uploaded
    or downloaded anything since.
    """

    name: str  # "cpu", or "cuda:0"
    _arrays: Any  # NumPy, or CuPy

    @abstractmethod
    def run(self, kernel: Kernel, count: int, *arguments: Any) -> None:
        """Run `kernel` over rows or items 0 to `count`."""

    @abstractmethod
    def upload(self, array: NDArray[Any]) -> Array:
        """The array on the device. It may share memory with the original."""

    def send(self, array: NDArray[Any]) -> Array:
        """`upload` with no wait, for an array that no other thread will use."""
        return self.upload(array)

    def download(self, array: Array) -> NDArray[Any]:
        """The array on the host. On CUDA this waits for all earlier work."""
        return self.download_all(array)[0]

    @abstractmethod
    def download_all(self, *arrays: Array) -> list[NDArray[Any]]:
        """`download` of each array, with one wait for all of them."""

    @abstractmethod
    def distance_transform(self, mask: Array) -> Array:
        """Exact Euclidean distance (float32) from each pixel of a uint8 mask to a zero one.

        The mask must hold a zero.
        """

    @abstractmethod
    def load_network(self, network: Network, taps: Sequence[str] = ()) -> "Runner":
        """A function from float32 (channels, height, width) to the network's activations.

        `taps` names the inner layers that `Activations.pool` will average.
        """

    def admit[Result](self, work: Callable[[], Result]) -> Result:
        """`work()`, once the device has room for it. It may be started more than once.

        Raises `MemoryError` only if it does not fit even when it runs alone.
        """
        return work()

    def release_memory(self) -> None:  # noqa: B027
        """Give back the memory that is only kept to be used again. A CPU keeps none."""

    def empty(self, shape: Shape, dtype: DTypeLike) -> Array:
        return self._arrays.empty(shape, dtype)

    def zeros(self, shape: Shape, dtype: DTypeLike) -> Array:
        return self._arrays.zeros(shape, dtype)

    def cumsum(self, array: Array) -> Array:
        """Running totals of a flat array, in its own dtype."""
        return self._arrays.cumsum(array, dtype=array.dtype)
