"""Reading patient, eye and visit from a path, by a pattern such as `{patient}/{visit}/*_{eye}`."""

import re
import unicodedata
from pathlib import Path

from mrgpu.core.identity import EYE_WORDS, Identity, parse_eye, parse_visit
from mrgpu.errors import MrgpuError
from mrgpu.io.identifiers import patient_id, tidy

_LETTER = r"[^\W\d_]"
_EYE = "|".join(re.escape(word) for word in sorted(EYE_WORDS, key=len, reverse=True))
_FIELDS = {
    **{name: f"(?P<{name}>[^/]+?)" for name in ("patient", "visit", "camera")},
    "eye": f"(?<!{_LETTER})(?P<eye>{_EYE})(?!{_LETTER})",
    "year": r"(?P<year>\d{4}|(?<!\d)\d\d(?!\d))",
    "month": r"(?P<month>\d\d?)",
    "day": r"(?P<day>\d\d?)",
}
_DATE = ("year", "month", "day")


class PathPattern:
    """Matches the end of a path, with or without its suffix. `*` is any text within one name."""

    def __init__(self, text: str) -> None:
        self.text = text
        parts = re.split(r"(\{\w*\}|\*)", _composed(text).replace("\\", "/").lstrip("/"))
        names = [part[1:-1] for part in parts[1::2] if part != "*"]
        if not names or len(set(names) & set(_FIELDS)) < len(names):
            known = ", ".join(f"{{{name}}}" for name in _FIELDS)
            raise MrgpuError(f"the pattern {text!r} needs one or more of {known}, each once")
        if len(set(names) & set(_DATE)) not in (0, 3):
            raise MrgpuError(f"the pattern {text!r} needs all of {{year}}, {{month}} and {{day}}")
        parts[::2] = map(re.escape, parts[::2])
        parts[1::2] = ["[^/]*" if part == "*" else _FIELDS[part[1:-1]] for part in parts[1::2]]
        self._expression = re.compile(f"/{''.join(parts)}$", re.IGNORECASE)

    def match(self, path: Path) -> Identity | None:
        whole = _composed(path.as_posix())
        search = self._expression.search
        if not (found := search(whole.removesuffix(_composed(path.suffix))) or search(whole)):
            return None
        fields = {**dict.fromkeys(_FIELDS, ""), **found.groupdict()}
        fields["year"] = fields["year"] and f"20{fields['year']}"[-4:]
        date = "-".join(fields[name] for name in _DATE) if fields["year"] else ""
        try:
            visit = parse_visit(date or tidy(fields["visit"]))
        except ValueError as error:
            raise MrgpuError(
                f"{path}: {error}, or name {{day}}, {{month}} and {{year}} in the pattern"
            ) from error
        patient, eye = patient_id(fields["patient"]), parse_eye(fields["eye"])
        return Identity(patient, eye, visit, tidy(fields["camera"]))


def _composed(text: str) -> str:
    """macOS writes an accent apart from its letter, and other systems write them as one."""
    return unicodedata.normalize("NFC", text)
