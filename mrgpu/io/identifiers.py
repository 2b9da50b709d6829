"""Patient IDs as people and anonymizers write them."""

import re
import unicodedata
from collections.abc import Iterable

# What is written for everybody, or for nobody. Grouping by it would join strangers.
# It is matched against the letters and digits alone, in lower case.
_PLACEHOLDER = re.compile(
    r"0*|x{2,}|9{5,}|(patient|subject)?(id)?"
    r"(anon|anonymous|anonymi[sz]ed?|de?identified|deid|removed|redacted|deleted|hidden|masked"
    r"|withheld|unknown|unk|unidentified|undefined|unspecified|unassigned|missing|empty|blank"
    r"|none|null|nil|nan|na|nat|tb[cd]|pending|dummy|default|placeholder"
    r"|no(id|name|patientid|data|value)"
    r"|not(available|applicable|known|recorded|given|provided|set|specified|stated|assigned))?"
    r"(patient|subject)?(id)?"
)
_MISSING_CODE = re.compile(r"\.[a-z]|-(1|9+)(\.0)?", re.IGNORECASE)  # Stata's, and SPSS users'


def tidy(text: str) -> str:
    """One form for texts that look the same: composed accents, single spaces, nothing invisible."""
    visible = (letter for letter in text if unicodedata.category(letter) != "Cf")
    return " ".join(unicodedata.normalize("NFC", "".join(visible)).split())


def patient_id(text: str) -> str:
    """The tidied ID, or "" for a placeholder such as `0`, `N/A` or `REMOVED`."""
    text = tidy(text)
    letters = "".join(filter(str.isalnum, text.casefold()))
    return "" if _PLACEHOLDER.fullmatch(letters) or _MISSING_CODE.fullmatch(text) else text


def lookalikes(ids: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs that may be one patient or two: `MP01` and `mp01`, or `7` and `7.0`."""
    first: dict[str, str] = {}
    pairs = ((first.setdefault(spelling_key(each), each), each) for each in dict.fromkeys(ids))
    return [(earlier, later) for earlier, later in pairs if earlier != later]


def spelling_key(text: str) -> str:
    """Equal for texts that differ only in letter case or width, or in the `.0` that pandas adds."""
    return re.sub(r"^(\d+)\.0+$", r"\1", unicodedata.normalize("NFKC", text).casefold())
