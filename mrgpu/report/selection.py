"""Which eyes get a page. Imports no library, so that the command line starts at once."""

from dataclasses import dataclass

PAGES = 20
"""How many a run writes unless told."""


@dataclass(frozen=True)
class Wanted:
    """The `pages` most suspicious eyes, or all if None, and the eyes with one of the `names`.

    A name is a patient, a photograph's path or file name, or the key that the list shows.
    """

    pages: int | None = PAGES
    names: tuple[str, ...] = ()
