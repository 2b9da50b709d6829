"""Dataclasses as the ledger stores them: compressed JSON."""

import json
import zlib
from typing import Any

from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override
from cattrs.preconf.json import make_converter

from mrgpu.core.finding import Finding, Outline
from mrgpu.core.signs import SIGNS

converter = make_converter(detailed_validation=False)
converter.register_structure_hook_func(lambda t: t == Outline, lambda v, _: tuple(map(tuple, v)))
converter.register_unstructure_hook_func(lambda t: t == Outline, lambda v: v)
_NO_MAPS: dict[str, Any] = {"maps": override(omit=True)}
_structure_finding = make_dict_structure_fn(Finding, converter, **_NO_MAPS)


def _with_scores(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept each sign's score in a field of its own."""
    scores = {s: stored[f"{s}_score"] for s in SIGNS if stored.get(f"{s}_score") is not None}
    return {"scores": scores, **stored}


converter.register_structure_hook(Finding, lambda v, t: _structure_finding(_with_scores(v), t))
converter.register_unstructure_hook(
    Finding, make_dict_unstructure_fn(Finding, converter, **_NO_MAPS)
)


def pack(value: object) -> bytes:
    """The compression's checksum shows damage that SQLite would not notice."""
    text = json.dumps(converter.unstructure(value), default=lambda scalar: scalar.item())
    return zlib.compress(text.encode(), 1)


def unpack[Value](packed: bytes, kind: type[Value]) -> Value:
    return converter.structure(json.loads(zlib.decompress(packed)), kind)
