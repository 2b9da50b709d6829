"""A finished run's tables as pandas DataFrames."""

import logging
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import pandas as pd

from mrgpu.errors import MrgpuError
from mrgpu.results import codebook
from mrgpu.results.codebook import Column
from mrgpu.results.package import PACKAGE, read_package
from mrgpu.results.tables import UNQUOTE
from mrgpu.review.store import Store

_log = logging.getLogger(__name__)
_TYPES = {"string": "string", "integer": "Int64", "number": "float64"}


def open_results(folder: str | os.PathLike[str]) -> "Results":
    """The tables that `mrgpu screen` wrote in `folder`. Each is read when it is first used.

    Tables that are behind the graders' decisions are first written again.
    """
    if not Path(folder, "images.csv").is_file():
        raise MrgpuError(f"{folder} holds no results of `mrgpu screen`: it has no images.csv")
    if Store(Path(folder)).counts():
        _catch_up(Path(folder))
    return Results(Path(folder).absolute())


def _catch_up(folder: Path) -> None:
    """A review that is still open, or was cut off, has decisions that the tables lack."""
    from mrgpu.archive.publish import catch_up

    try:
        catch_up(folder, threads=1)
    except (MrgpuError, OSError) as error:
        _log.warning("the tables may lack the graders' latest decisions: %s", error)


class Results:
    """A DataFrame for each table, typed by the codebook.

    Labels are text, so patient 007 stays 007. Counts are nullable integers. Grades are ordered
    categories, in which "not seen" and "not assessed" are missing values.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r}) with the tables {', '.join(codebook.TABLES)}"

    @cached_property
    def images(self) -> pd.DataFrame:
        return self._read("images")

    @cached_property
    def lesions(self) -> pd.DataFrame:
        return self._read("lesions")

    @cached_property
    def eyes(self) -> pd.DataFrame:
        return self._read("eyes")

    @cached_property
    def patients(self) -> pd.DataFrame:
        return self._read("patients")

    @cached_property
    def changes(self) -> pd.DataFrame:
        return self._read("changes")

    @cached_property
    def lesion_changes(self) -> pd.DataFrame:
        return self._read("lesion_changes")

    @cached_property
    def reviews(self) -> pd.DataFrame:
        return self._read("reviews")

    def _read(self, table: str) -> pd.DataFrame:
        path = self.folder / f"{table}.csv"
        try:
            columns = self._columns(table)
            text = pd.read_csv(path, dtype="string", keep_default_na=False, na_values=[""])
            if not columns.keys() & set(text):
                raise ValueError("it has none of its columns")
            own = (columns.get(name, Column(name, "")) for name in text.columns)
            return pd.DataFrame({each.name: _typed(text[each.name], each) for each in own})
        except (OSError, ValueError, KeyError) as error:
            raise MrgpuError(
                f"cannot read {path} ({error}). `mrgpu report {self.folder}` writes it again"
            ) from error

    def _columns(self, table: str) -> Mapping[str, Column]:
        if (self.folder / PACKAGE).exists():
            return read_package(self.folder / PACKAGE)[table]
        return {column.name: column for column in codebook.columns(table)}  # a run of 0.1.0


def _typed(text: "pd.Series[str]", column: Column) -> pd.Series:
    text = text.mask(text.isin(column.unknown))
    if column.categories:
        if strange := set(text.dropna()) - set(column.categories):
            raise ValueError(f"{column.name} is never {min(strange)!r}")
        return text.astype(pd.CategoricalDtype(list(column.categories), column.ordered))
    if column.type == "string":
        return text.str.replace(*UNQUOTE, regex=True)
    return text.astype(pd.api.types.pandas_dtype(_TYPES[column.type]))
