"""A validation's tables: every figure, every case, and a summary to print."""

from collections.abc import Iterator
from pathlib import Path

from mrgpu.core.signs import SIGNS
from mrgpu.evaluation.bootstrap import Figures, with_interval
from mrgpu.evaluation.validation.cases import LEVELS, Cases
from mrgpu.evaluation.validation.questions import MR, questions
from mrgpu.results.tables import Row, open_table

TABLES = ("figures.csv", "cases.csv")

_FIGURE_COLUMNS = (
    *("level", "question", "rater", "against", "subgroup", "ungradable"),
    *("figure", "value", "low", "high", "cases"),
)
_CASE_COLUMNS = (
    *("level", "patient", "eye", "visit", "path"),
    *("question", "reference", "model", "score", "agree"),
)


def write_tables(cases: Cases, metrics: Figures, out: Path) -> None:
    with open_table(out / TABLES[0], _FIGURE_COLUMNS) as table:
        table.write(row for level in LEVELS for row in _figure_rows(metrics, level))
    with open_table(out / TABLES[1], _CASE_COLUMNS) as table:
        table.write(_case_rows(cases))


def headline(metrics: Figures) -> str:
    """The main figures, as lines of text."""
    lines = ["The ungradable are left out here. 95% intervals are in brackets."]
    for level in LEVELS:
        for name, own in metrics[level].items():
            is_grade = name not in (MR, *SIGNS)
            keys = ("weighted_kappa",) if is_grade else ("sensitivity", "specificity", "auc")
            if name == MR or (is_grade and len(own["categories"]) > 2) or MR not in metrics[level]:
                texts = [f"{key} {text}" for key in keys if (text := with_interval(own, key, 2))]
                counts = f"{own['analyzed']} analyzed, {own['ungradable']} ungradable"
                lines.append(f"{level}, {name} ({counts}): {', '.join(texts) or 'not defined'}")
    if sources := metrics["reference"]["read_from"].get(MR):
        lines.append(f"There is no {MR} column, so {MR} means any of: {', '.join(sources)}.")
    if seen := metrics["seen_in_training"]:
        lines.append(f"Too optimistic: the model was trained on {len(seen)} of these photographs.")
    return "\n".join(lines)


def _figure_rows(metrics: Figures, level: str) -> Iterator[Row]:
    graders = metrics["graders"].get(level, {"model": {}, "between": []})
    parts = [("model", "reference", "", metrics[level])]
    parts += [("model", name, "", own) for name, own in graders["model"].items()]
    for pair in graders["between"]:
        first, second = pair["graders"]
        parts.append((first, second, "", pair["questions"]))
    for column, levels in metrics["subgroups"].items():
        parts += [("model", "reference", f"{column}: {n}", own) for n, own in levels[level].items()]
    for rater, against, subgroup, by_question in parts:
        for name, own in by_question.items():
            row = {"level": level, "question": name, "rater": rater, "against": against}
            row["subgroup"] = subgroup
            yield from _each_figure(row | {"ungradable": "left out"}, own, own["analyzed"])
            if misses := own.get("ungradable_as_misses"):
                yield from _each_figure(row | {"ungradable": "as misses"}, misses, own["labelled"])
    for name, own in metrics.get("comparison", {}).get(level, {}).items():
        row = {"level": level, "question": name, "rater": "model less other run"}
        for way, part in (("left out", own), ("as misses", own["ungradable_as_misses"])):
            row |= {"against": "reference", "ungradable": way}
            yield from _each_figure(row, part["difference"], part["cases"])


def _each_figure(row: Row, values: Figures, cases: int) -> Iterator[Row]:
    for key, value in values.items():
        if interval := values.get(f"{key}_ci"):
            low, high = interval
            yield {**row, "figure": key, "value": value, "low": low, "high": high, "cases": cases}


def _case_rows(cases: Cases) -> Iterator[Row]:
    asked = questions()
    for level, own in cases.by_level().items():
        for case in own:
            first = case if case.names else case.parts[0]
            path = first.names[0][0] if case.names or not case.patient else ""
            for name in (name for name in asked if name in case.truth):
                true, said, categories = (
                    case.truth[name],
                    case.answers.get(name),
                    asked[name].categories,
                )
                yield {
                    **{"level": level, "path": path, "question": name},
                    **{"patient": case.patient, "eye": case.eye, "visit": case.visit},
                    "reference": categories[true],
                    "model": None if said is None else categories[said],
                    "score": None if said is None else float(case.scores.get(name, 0)),
                    "agree": None if said is None else "yes" if said == true else "no",
                }
