"""The model file: a NumPy .npz archive of plain arrays and one JSON description. No pickle."""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import cattrs
import numpy as np
from numpy.typing import NDArray

from mrgpu.core.files import replacing
from mrgpu.errors import ModelError
from mrgpu.model.checks import check_model
from mrgpu.model.migrations import from_format_1
from mrgpu.model.parts import Model

FORMAT_VERSION = 2
DEFAULT_MODEL = Path(__file__).with_name("default.npz")


def save_model(model: Model, path: Path) -> None:
    arrays: dict[str, Any] = {}

    def set_aside(array: NDArray[Any]) -> str:
        arrays[name := f"array{len(arrays)}"] = array
        return name

    converter = cattrs.Converter()
    converter.register_unstructure_hook_func(_is_array, set_aside)
    description = {"format_version": FORMAT_VERSION, "model": converter.unstructure(model)}
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, description=np.bytes_(json.dumps(description)), **arrays)


def load_model(path: str | os.PathLike[str] | None = None) -> Model:
    """The model at `path`, or the one that ships with mrgpu. Raises `ModelError`."""
    path = DEFAULT_MODEL if path is None else Path(path)
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            description = json.loads(archive["description"].item())
            if (version := description["format_version"]) > FORMAT_VERSION:
                raise ModelError(
                    f"{path} is in model format {version}, and this release reads up to "
                    f"{FORMAT_VERSION}: upgrade mrgpu"
                )
            converter = cattrs.Converter(detailed_validation=False)
            converter.register_structure_hook_func(_is_array, lambda name, _: archive[name])
            stored = description["model"]
            if version == 1:
                stored = from_format_1(stored, archive.__getitem__)
            model = converter.structure(stored, Model)
        check_model(model)
        return model
    except OSError as error:
        raise ModelError(f"cannot open the model {path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is damaged, or is not an mrgpu model ({error})") from error


def _is_array(annotation: Any) -> bool:
    # NDArray is a generic alias of ndarray or, from NumPy 2.5, a `type` statement of its own.
    return getattr(annotation, "__origin__", annotation) in (np.ndarray, NDArray)
