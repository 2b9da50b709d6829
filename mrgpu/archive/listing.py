"""Finding the files that a command names, and whose eyes they show."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from mrgpu.archive.ledger import has_ledger
from mrgpu.archive.pattern import PathPattern
from mrgpu.core.identity import Identity
from mrgpu.errors import MrgpuError
from mrgpu.io.manifest import Row, read_manifest

OWN_FOLDERS = ("maps", "report", "training")
"""Where mrgpu writes pictures beside a ledger. They are never taken for photographs."""


@dataclass(frozen=True)
class Candidate:
    """`path` is as the user wrote it. `file` is absolute, and the same however it was reached.

    One that is `named` gets a row whatever it holds. The others were found in a folder.
    """

    path: Path
    file: Path
    named: bool
    identity: Identity = Identity()  # noqa: RUF009 (frozen)


class Listing:
    """The rows of a manifest, then the files under the inputs, one at a time."""

    def __init__(
        self, inputs: Sequence[Path], manifest: Path | None = None, pattern: str | None = None
    ) -> None:
        if not inputs and not manifest:
            raise MrgpuError("name files or folders to screen, or a --manifest")
        for given in inputs:
            if not given.exists():
                raise MrgpuError(f"no such file or folder: {given}")
        self.inputs = inputs
        self.listed = _from_manifest(read_manifest(manifest)) if manifest else []
        self.pattern = PathPattern(pattern) if pattern else None

    def __iter__(self) -> Iterator[Candidate]:
        yield from self.listed
        for given in self.inputs:
            yield from _walk(given) if given.is_dir() else [_named(given)]

    def identify(self, candidate: Candidate) -> Identity:
        """What the manifest says, and the pattern where the manifest is silent."""
        if not self.pattern:
            return candidate.identity
        matched = self.pattern.match(candidate.path.absolute())
        pairs = zip(astuple(candidate.identity), astuple(matched), strict=True)
        return Identity(*(listed or found for listed, found in pairs))


def _named(path: Path, identity: Identity = Identity()) -> Candidate:  # noqa: B008 (frozen)
    return Candidate(path, Path(os.path.realpath(path.parent), path.name), True, identity)


def _from_manifest(rows: list[Row]) -> list[Candidate]:
    first: dict[Path, tuple[int, Candidate]] = {}
    for row in rows:
        candidate = _named(row.image, Identity(row.patient, row.eye, row.visit, row.camera))
        line, earlier = first.setdefault(candidate.file, (row.line, candidate))
        if earlier.identity != candidate.identity:
            raise row.error(f"{row.image.name} is also on line {line}, with other details")
    return [candidate for _, candidate in first.values()]


def _walk(root: Path) -> Iterator[Candidate]:
    """Each folder once. Links come last, so that a folder is known by its own name."""
    seen, folders = set(), deque([root])
    while folders:
        folder = folders.popleft()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        try:
            ours = OWN_FOLDERS if has_ledger(folder) else ()
            children = os.scandir(folder)
        except OSError:
            yield _named(folder)  # Its row will say why.
            continue
        with children:
            for child in children:
                path = folder / child.name
                if not _is_folder(child):
                    yield Candidate(path, real / child.name, False)
                elif child.name in ours:
                    continue
                elif not child.is_symlink():
                    folders.appendleft(path)
                elif not real.is_relative_to(path.resolve()):  # A link upward leaves the input.
                    folders.append(path)


def _is_folder(child: os.DirEntry[str]) -> bool:
    try:
        return child.is_dir()
    except OSError:  # a link to itself
        return False
