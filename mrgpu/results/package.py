"""datapackage.json: the codebook as a Frictionless Data Package, which R and Python can read."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mrgpu.results.codebook import TABLES, Column

PACKAGE = "datapackage.json"


def write_package(path: Path, tables: Mapping[str, Sequence[Column]]) -> None:
    package = {
        "profile": "tabular-data-package",
        "name": "mrgpu-results",
        "title": "Signs of malarial retinopathy, as screened by mrgpu",
        "description": "An unknown value is an empty cell. In text, a =, +, - or @ that begins a "
        "cell or follows a semicolon has a leading quote, so that no spreadsheet runs it.",
        "resources": [_resource(name, columns) for name, columns in tables.items()],
    }
    path.write_text(json.dumps(package, indent=1) + "\n", encoding="utf-8")


def read_package(path: Path) -> dict[str, dict[str, Column]]:
    """The columns of each table, as `write_package` was given them."""
    resources = json.loads(path.read_bytes())["resources"]
    return {
        resource["name"]: {field["name"]: _column(field) for field in resource["schema"]["fields"]}
        for resource in resources
    }


def _resource(name: str, columns: Sequence[Column]) -> dict[str, Any]:
    # R reads missing values from the schema only. A field's own list overrides it elsewhere.
    unknown = dict.fromkeys(word for column in columns for word in column.unknown)
    return {
        "profile": "tabular-data-resource",
        "name": name,
        "description": TABLES[name],
        "path": f"{name}.csv",
        "format": "csv",
        "mediatype": "text/csv",
        "encoding": "utf-8",
        "dialect": {"delimiter": ",", "doubleQuote": True, "skipInitialSpace": False},
        "schema": {"fields": list(map(_field, columns)), "missingValues": ["", *unknown]},
    }


def _field(column: Column) -> dict[str, Any]:
    field: dict[str, Any] = {
        "name": column.name,
        "type": column.type,
        "description": column.meaning,
        "missingValues": ["", *column.unknown],
    }
    if column.unit:
        field["unit"] = column.unit
    if column.categories:
        # Version 1 of Table Schema knows `enum`, and version 2 adds the other two.
        field["constraints"] = {"enum": column.categories}
        field |= {"categories": column.categories, "categoriesOrdered": column.ordered}
    return field


def _column(field: Mapping[str, Any]) -> Column:
    return Column(
        field["name"],
        field["description"],
        field["type"],
        field.get("unit", ""),
        tuple(field.get("categories", ())),
        field.get("categoriesOrdered", False),
        tuple(field["missingValues"][1:]),
    )
