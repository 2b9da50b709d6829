"""Watershed markers: peaks of the reconstructed image, and the points farthest from them."""

from mrgpu_kernels.morphology.labelling import label
from mrgpu_kernels.morphology.reconstruction import open_and_invert, peaks
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import (
    Array,
    at,
    barrier,
    f32,
    helper,
    i32,
    kernel,
    lanes,
    leader,
    rows,
    u8,
    workspace,
)


def find_markers(
    backend: Backend, image: Array, mask: Array, height: int, level: int, spacing: int
) -> tuple[Array, int]:
    """The markers of `marker_kinds`, numbered, and their count."""
    return label(backend, marker_kinds(backend, image, mask, height, level, spacing))


def marker_kinds(
    backend: Backend, image: Array, mask: Array, height: int, level: int, spacing: int
) -> Array:
    """uint8: inside `mask`, 1 at foreground markers and 2 at background ones.

    The uint8 image is opened, then closed, by reconstruction. Foreground markers are its `peaks` of
    `height`. Its binary version holds those and all that is above `level`. Background markers are
    the pixels whose distance from the binary version is the greatest within `spacing` pixels along
    both axes, and is at least half of `spacing`.
    """
    lines = image.shape[0]
    smooth = open_and_invert(backend, open_and_invert(backend, image))
    kinds = peaks(backend, smooth, height, max(image.shape) // 6)  # Levels cross the flat surround.
    backend.run(_clear_of_foreground, lines, kinds, level, mask, smooth)
    distance = backend.distance_transform(smooth)
    backend.run(
        _add_background, lines, distance, spacing, smooth, kinds
    )  # `smooth` is now scratch.
    return kinds


@kernel
def _clear_of_foreground(
    start: int, stop: int, foreground: Array, level: int, mask: Array, image: Array
) -> None:
    for y in rows(start, stop):
        for x in lanes(image.shape[1]):
            clear = i32(foreground[y, x] == 0) & i32(image[y, x] <= level)
            image[y, x] = u8(clear & i32(mask[y, x] != 0))
            foreground[y, x] = foreground[y, x] if mask[y, x] != 0 else u8(0)


@helper
def _squared(distance: float) -> int:
    """Libraries round the root differently, but its square is a whole number."""
    return i32(min(distance * distance, f32(1 << 22)) + f32(0.5))


@helper
def _is_farthest(distance: Array, y: int, x: int, reach: int) -> bool:
    own = _squared(distance[y, x])
    for v in range(max(y - reach, 0), min(y + reach + 1, i32(distance.shape[0]))):
        for u in range(max(x - reach, 0), min(x + reach + 1, i32(distance.shape[1]))):
            if _squared(distance[at(v), at(u)]) > own:
                return False
    return True


@helper
def _may_be_farthest(distance: Array, y: int, x: int, left: int, right: int, spacing: int) -> int:
    """A cheap test that vectorizes: few pixels are even as far as their eight neighbors."""
    above, line = distance[at(max(y - 1, 0))], distance[y]
    below = distance[at(min(y + 1, i32(distance.shape[0]) - 1))]
    corners = max(above[at(left)], above[at(right)], below[at(left)], below[at(right)])
    sides = max(above[at(x)], below[at(x)], line[at(left)], line[at(right)])
    least = max(_squared(max(corners, sides)), i32((spacing * spacing + 3) >> 2))
    return u8(_squared(line[at(x)]) >= least)


@kernel
def _add_background(
    start: int, stop: int, distance: Array, spacing: int, all_hopes: Array, kinds: Array
) -> None:
    last = i32(distance.shape[1]) - 1
    for y in rows(start, stop):
        hopes = all_hopes[workspace(start, y)]
        for x in lanes(last - 1):
            hopes[at(x + 1)] = _may_be_farthest(distance, y, x + 1, x, x + 2, spacing)
        if leader():
            hopes[0] = _may_be_farthest(distance, y, 0, 0, min(1, last), spacing)
            hopes[last] = _may_be_farthest(distance, y, last, max(last - 1, 0), last, spacing)
        barrier()
        for x in lanes(last + 1):
            if hopes[x] != 0 and _is_farthest(distance, y, x, spacing):
                kinds[y, x] = u8(2)
