"""The format that an output file's extension asks for."""

import os
from collections.abc import Sequence

from gramlet.errors import InputError
from gramlet.paths import FilePath, path_name, suffix_of

_FOREIGN = (".bin", ".ftz", ".vec", ".w2v", ".glove", ".arpa", ".klm", ".binary", ".trie")
# These are listed, since a dot in a name often starts no format: model.v2, news.en, lid.176.
_NEVER_WRITTEN = (
    ".onnx .ort .pt .pth .ckpt .h5 .hdf5 .keras .pb .tflite .gguf .ggml .mlmodel .mlpackage .pmml "
    ".pkl .pickle .joblib .dill .skops .npy .npz .mat .rds .rdata .msgpack .kv .d2v .wordvectors "
    ".magnitude .faiss .fst .spm .probing .kenlm "
    ".txt .text .csv .tsv .json .jsonl .ndjson .yaml .yml .toml .xml .html .md .pdf .png .svg "
    ".parquet .arrow .feather .avro .orc .xls .xlsx .ods .db .sqlite "
    ".gz .gzip .bz2 .xz .lzma .zst .zstd .lz4 .zip .tar .tgz .7z .rar"
)


def is_foreign(path: FilePath | None) -> bool:
    """Return whether `path` names another program's format, which holds no tokenizer."""
    return suffix_of(path or "") in _FOREIGN


def names_folder(path: FilePath) -> bool:
    """Return whether `path` is a folder, or ends in a slash to ask for one."""
    return path_name(path).endswith(("/", os.sep)) or os.path.isdir(path)  # noqa: PTH112


def output_format(path: FilePath, model: str, allowed: Sequence[str]) -> str:
    """Return the extension of `path` if it is `allowed`, and `.gramlet` if it names no format.

    Raise if it names another format. `model` is a noun for that message, such as "a tagger".
    """
    if (suffix := suffix_of(path)) in allowed:
        return suffix
    if suffix in _FOREIGN or suffix in _NEVER_WRITTEN.split():
        advice = f"use {', '.join(['.gramlet', *allowed])}"
        raise InputError(f"{path_name(path)}: {model} cannot be saved as {suffix}; {advice}")
    return ".gramlet"
