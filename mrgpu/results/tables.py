"""Writing the tables of results as CSV and Parquet, so that users' text stays text."""

import csv
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from mrgpu.results import codebook
from mrgpu.results.codebook import TABLES, WITH_KEPT, Column, Type
from mrgpu.results.package import PACKAGE, write_package

Row = Mapping[str, object]

FILES = (*(f"{name}.{suffix}" for name in TABLES for suffix in ("csv", "parquet")), PACKAGE)
"""Every file that `write_tables` may write."""

# Quotes that were there already count too, so that taking one off always gives back the text.
_FORMULA = r"('* *[=+\-@\t\r])"
_CELL_START = "(^|;)"  # In much of the world, spreadsheets split a CSV file at semicolons.
UNQUOTE = (f"{_CELL_START}'{_FORMULA}", r"\1\2")
"""A pattern and its replacement, which take off the quotes that `cell` puts before formulas."""

# Only what a number type gives back unchanged: 007 and an ID of 16 digits stay text.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(?P<fraction>\.[0-9]{1,15})?")
_WIDENING: tuple[Type, ...] = ("integer", "number", "string")


def cell(value: object) -> str:
    """Unknown is empty. Text that a spreadsheet would run as a formula gets a leading quote."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, tuple):
        value = ";".join(value)
    if isinstance(value, str):
        return re.sub(_CELL_START + _FORMULA, r"\1'\2", value)
    return str(value)


class Table:
    """A CSV file being written. The `kept` columns come last, and hold text from a manifest."""

    def __init__(self, file: TextIO, names: Iterable[str], kept: Iterable[str] = ()) -> None:
        self._names = tuple(names)
        self._kept: dict[str, set[Type]] = {name: set() for name in kept}
        self._writer = csv.writer(file)
        self._writer.writerow([*self._names, *self._kept])

    def write(self, rows: Iterable[Row]) -> None:
        for row in rows:
            kept = (self._kept_cell(name, str(row.get(name) or "")) for name in self._kept)
            self._writer.writerow([*map(cell, map(row.get, self._names)), *kept])

    def kept_columns(self) -> Iterator[Column]:
        """Each has the narrowest type that holds all that was written in it."""
        for name, kinds in self._kept.items():
            yield codebook.kept_column(name, max(kinds, key=_WIDENING.index, default="string"))

    def _kept_cell(self, name: str, text: str) -> str:
        if number := _NUMBER.fullmatch(text):
            self._kept[name].add("number" if number["fraction"] else "integer")
            return text
        if text:
            self._kept[name].add("string")
        return cell(text)


@contextmanager
def open_table(path: Path, names: Iterable[str], kept: Iterable[str] = ()) -> Iterator[Table]:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        yield Table(file, names, kept)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def write_tables(
    place: Callable[[str], Path], kept: Sequence[str] = (), parquet: bool = False
) -> Iterator[Mapping[str, Table]]:
    """A run's tables by name. `place` gives the path to write for each of the `FILES`."""
    paths = {name: place(f"{name}.csv") for name in TABLES}
    with ExitStack() as writing:
        tables = {
            name: writing.enter_context(
                open_table(path, codebook.names(name), kept if name in WITH_KEPT else ())
            )
            for name, path in paths.items()
        }
        yield tables
    # Every kept value is in images.csv, so its types hold for the other tables too.
    added = tuple(tables["images"].kept_columns())
    columns = {n: codebook.columns(n) + (added if n in WITH_KEPT else ()) for n in TABLES}
    write_package(place(PACKAGE), columns)
    for name in TABLES if parquet else ():
        _write_parquet(paths[name], columns[name], place(f"{name}.parquet"))


def _write_parquet(source: Path, columns: Sequence[Column], path: Path) -> None:
    """A finished CSV file, with typed columns and no quotes against formulas."""
    import pyarrow as pa
    from pyarrow import compute, parquet
    from pyarrow import csv as arrow_csv

    def unquoted(column: pa.Array) -> pa.Array:
        is_text = column.type == pa.string()
        return compute.replace_substring_regex(column, *UNQUOTE) if is_text else column

    types = {"string": pa.string(), "integer": pa.int64(), "number": pa.float64()}
    schema = pa.schema({column.name: types[column.type] for column in columns})
    parsing = arrow_csv.ParseOptions(newlines_in_values=True)
    typing = arrow_csv.ConvertOptions(
        column_types=schema, null_values=[""], strings_can_be_null=True
    )
    with (
        arrow_csv.open_csv(source, parse_options=parsing, convert_options=typing) as batches,
        parquet.ParquetWriter(path, schema) as writer,
    ):
        for batch in batches:
            writer.write_batch(pa.record_batch(list(map(unquoted, batch.columns)), schema))
