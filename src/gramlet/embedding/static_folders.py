"""Between a static embedding's parameters and the folders of other libraries."""

from typing import Any, cast

import numpy as np

from gramlet.embedding.static import VALUE_TYPES, StaticParameters
from gramlet.embedding.tables import dense
from gramlet.engine.arrays import AnyArray
from gramlet.errors import InputError
from gramlet.formats import static_folder
from gramlet.formats.detect import ModelFile
from gramlet.formats.files import DamagedError, require
from gramlet.formats.native import Record
from gramlet.formats.static_folder import StaticFolder
from gramlet.paths import FilePath, path_name
from gramlet.text.pieces import PieceTokenizer

# What a config says of how its model was made. The rest steers the model, or describes the table.
_SETTINGS = "tokenizer_name", "apply_pca", "apply_zipf", "sif_coefficient", "pooling"


def restore_folder(file: ModelFile, path: FilePath) -> StaticParameters:
    folder = cast(StaticFolder, file)
    tensors, config = folder.tensors, folder.config
    try:
        tokenizer = PieceTokenizer(folder.tokenizer)
        cutting = config if folder.is_model2vec else tokenizer.truncation
        if cutting.get("direction") == "Left":
            raise InputError("its tokenizer keeps the ends of long texts, which gramlet cannot")
        table, mapping = tensors["embeddings"], tensors.get("mapping")
        if mapping is not None:
            require(mapping.dtype.kind in "iu", f"its mapping is of {mapping.dtype}")
            mapping = mapping.astype(np.int64).clip(-1, 2**31 - 1).astype(np.int32)
        weights = tensors["weights"].astype(np.float32) if "weights" in tensors else None
        if not all(np.isfinite(each).all() for each in (table, weights) if each is not None):
            raise InputError("some values in its model.safetensors are not finite")
        settings = {name: config[name] for name in _SETTINGS if name in config}
        return StaticParameters(
            tokenizer,
            table if table.dtype in VALUE_TYPES else table.astype(np.float32),
            normalize=bool(config["normalize"]),
            max_length=cutting.get("max_length"),
            like_model2vec=folder.is_model2vec,
            mapping=mapping,
            weights=weights,
            record=Record(settings=settings),
        )
    except InputError as error:
        raise InputError(f"{path_name(path)}: {error}") from None
    except DamagedError as error:
        raise InputError(f"{path_name(path)}: its files do not fit together: {error}") from None


def save_folder(parameters: StaticParameters, path: FilePath) -> None:
    table, mapping = dense(parameters.table), parameters.mapping
    tensors: dict[str, AnyArray] = {"embeddings": table[: parameters.tokenizer.size]}
    config: dict[str, Any] = {
        name: value
        for name, value in parameters.record.get("settings", {}).items()
        if name in _SETTINGS
    }
    config |= {"normalize": parameters.normalize, "max_length": parameters.max_length}
    if mapping is not None:
        tensors = {"embeddings": table, "mapping": mapping}
        config["vocabulary_quantization"] = len(table)
    if parameters.weights is not None:
        tensors["weights"] = parameters.weights
    static_folder.write(StaticFolder(parameters.tokenizer.definition, tensors, config), path)
