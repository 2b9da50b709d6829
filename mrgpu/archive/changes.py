"""Which of a patient's eyes are compared, and where the ledger keeps each comparison."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from mrgpu.archive.ledger import Ledger
from mrgpu.archive.ledger.packing import pack
from mrgpu.archive.ledger.schema import format_1_change_key
from mrgpu.archive.visits import pair_visits
from mrgpu.eye.results import Change, Eye, Placement

NO_ORDER = (
    "the order of the visits is unknown: give it with --visit-order, or name them by date or by "
    "number, as in 'day 2'"
)


@dataclass(frozen=True)
class Pair:
    """One eye at two visits. `digests` are those of all their photographs."""

    before: Eye
    after: Eye
    digests: tuple[str, ...]
    is_ordered: bool

    @property
    def needs_registration(self) -> bool:
        return self.is_ordered and bool(self.before.charts and self.after.charts)

    @property
    def key(self) -> str:
        """It rests on what a comparison reads, and not on where the files are."""
        digest = hashlib.sha256(ascii(self.digests).encode())
        for eye in (self.before, self.after):
            charts = tuple(
                replace(chart, fields=tuple(replace(field, file="") for field in chart.fields))
                for chart in eye.charts
            )
            bare = Eye(
                eye.patient, eye.eye, eye.visit, eye.result, signs=eye.signs, assessed=eye.assessed
            )
            digest.update(pack(replace(bare, charts=charts, unplaced=eye.unplaced)))
        return digest.hexdigest()

    def not_compared(self, reason: str) -> Change:
        before, after = self.before, self.after
        return Change(before.patient, before.eye, before.visit, after.visit, reason)

    def stored(self, ledger: Ledger) -> Change | None:
        change = ledger.derived(self.key, Change) or self._of_format_1(ledger)
        eyes = self.before, self.after
        files = {f.path: f.file for eye in eyes for chart in eye.charts for f in chart.fields}

        def found(fields: tuple[Placement, ...]) -> tuple[Placement, ...]:
            return tuple(replace(field, file=files[field.path]) for field in fields)

        return change and replace(change, before=found(change.before), after=found(change.after))

    def _of_format_1(self, ledger: Ledger) -> Change | None:
        """The comparison that release 0.1.0 made, unless a review has overtaken it."""
        before, after = self.before, self.after
        if before.reviewed or after.reviewed or not ledger.is_from_format_1:
            return None
        key = format_1_change_key(before.patient, before.eye, before.visit, after.visit)
        if not (change := ledger.derived(key, Change)):
            return None
        used = {each.path for each in (*change.before, *change.after)}
        left_out = {each.path for each in change.left_out}
        return change if used | left_out == {*before.paths, *after.paths} else None


def pairs_of(eyes: Iterable[tuple[Eye, Sequence[str]]], order: Sequence[str]) -> Iterator[Pair]:
    """From one patient's eyes, each with its photographs' digests, and any stated `order`."""
    sides: dict[str, dict[str, tuple[Eye, Sequence[str]]]] = defaultdict(dict)
    for eye, digests in eyes:
        if eye.eye:
            sides[eye.eye][eye.visit] = eye, digests
    for _, visits in sorted(sides.items()):
        gradable = {visit for visit, (eye, _) in visits.items() if eye.result != "ungradable"}
        for before, after, is_ordered in pair_visits(list(visits), gradable, order):
            (earlier, first), (later, second) = visits[before], visits[after]
            yield Pair(earlier, later, (*first, *second), is_ordered)
