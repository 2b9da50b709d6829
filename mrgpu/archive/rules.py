"""Deciding a run's findings again, under another operating point or the user's own thresholds."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime

from mrgpu.archive.ledger import Ledger, findings
from mrgpu.core.record import Rule, RunRecord
from mrgpu.errors import LedgerError, MrgpuError
from mrgpu.signs.fusion import odds_of

_log = logging.getLogger(__name__)


def with_rule(record: RunRecord, point: str, own: Mapping[str, float]) -> RunRecord:
    """`record` at an operating point, and with the user's `own` thresholds by sign.

    Where the user sets a sign's threshold, it alone must decide, so faint signs no longer add up.
    "mr" moves all thresholds together, to where `mr_score` had that value.
    """
    rule = record.rules[point]
    if unknown := sorted(own.keys() - {*rule.thresholds, "mr"}):
        names = ", ".join([*rule.thresholds, "mr"])
        raise MrgpuError(f"--threshold takes one of {names} for this run, got {unknown[0]!r}")
    if "mr" in own:
        factor = odds_of(own["mr"])
        odds = {sign: odds_of(level) * factor for sign, level in rule.thresholds.items()}
        weights = {sign: weight / factor for sign, weight in rule.weights.items()}
        rule = Rule({sign: value / (value + 1) for sign, value in odds.items()}, weights)
    return replace(
        record,
        settings={**record.settings, "operating_point": point},
        thresholds={**rule.thresholds, **own, "mr": 0.5},
        weights={} if own.keys() - {"mr"} else rule.weights,
        own_thresholds=dict(own),
    )


def decide_again(ledger: Ledger, point: str | None, own: Mapping[str, float] | None) -> None:
    """Record another rule for a finished run, and apply it. With neither, nothing changes."""
    if not (point or own):
        return
    record = ledger.record
    if ledger.is_from_format_1:
        if own or point != record.settings["operating_point"]:
            raise LedgerError(
                f"mrgpu 0.1.0 did not store the thresholds that deciding {ledger.out} again would "
                f"need. {way_forward(ledger)}"
            )
        return
    new = with_rule(record, point or str(record.settings["operating_point"]), own or {})
    now = datetime.now(UTC).isoformat(timespec="seconds")
    apply_rule(ledger, ledger.save_run(replace(new, started=now, device="")))
    ledger.finish()
    ledger.commit()


def apply_rule(ledger: Ledger, run: int) -> int:
    """Decide by the rule of this `run` what another rule decided. Returns how many findings."""
    rules = dict(enumerate((each.rule for each in ledger.runs), 1))
    keys = findings.decided_in(ledger, {n for n, rule in rules.items() if rule != rules[run]})
    if keys:
        _log.info("the thresholds have changed: deciding %d findings again", len(keys))
        ledger.set_fact("finished", "")
        _decide(ledger, run, rules[run], keys)
    findings.update_statuses(ledger)
    return len(keys)


def _decide(ledger: Ledger, run: int, rule: Rule, keys: list[str]) -> None:
    from mrgpu.eye.grading.macula import decide_photograph

    with ledger.saving():
        for key in keys:
            finding = decide_photograph(findings.load_finding(ledger, key), rule)
            findings.replace_finding(ledger, run, key, finding)


def way_forward(ledger: Ledger) -> str:
    return (
        "To screen its photographs anew and keep the graders' decisions, repeat the `mrgpu screen` "
        f"command with another --out and --decisions-from {ledger.out}. That folder stays as it "
        "is, and `mrgpu report` still opens it"
    )
