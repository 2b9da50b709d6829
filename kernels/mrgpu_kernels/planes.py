"""Moving whole planes about on a device."""

from mrgpu_kernels.backend import Backend
from mrgpu_kernels.language import Array, kernel, lanes, rows


def copy_planes(backend: Backend, source: Array, out: Array) -> None:
    """Overwrite `out` with `source`, of the same shape."""
    lines = source.reshape(-1, source.shape[-1])
    backend.run(_copy_lines, lines.shape[0], lines, out.reshape(lines.shape))


@kernel
def _copy_lines(start: int, stop: int, source: Array, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(source.shape[1]):
            out[y, x] = source[y, x]
