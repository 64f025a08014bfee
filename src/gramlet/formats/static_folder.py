"""The folders in which model2vec and sentence-transformers keep a static embedding.

Only JSON and safetensors files are read, so nothing in a folder is ever run or unpickled.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from gramlet.engine.arrays import AnyArray
from gramlet.errors import InputError
from gramlet.formats.files import DamagedError, check_writable, map_file, replacing
from gramlet.formats.native import read_tensors, write_tensors
from gramlet.paths import FilePath, is_url, path_name

Fetch = Callable[[str], FilePath | None]
"""From a file's name within a folder to its place on this machine, or None if there is none."""

_TENSORS, _TOKENIZER = "model.safetensors", "tokenizer.json"
_CONFIG, _MODULES = "config.json", "modules.json"
_WRITTEN = _TENSORS, _TOKENIZER, _CONFIG, _MODULES


@dataclass(frozen=True)
class StaticFolder:
    kind: ClassVar[str] = "static embedding"

    tokenizer: bytes
    tensors: dict[str, AnyArray]
    """Under model2vec's names: `embeddings`, and perhaps `mapping` and `weights`."""
    config: dict[str, Any]
    """It has `normalize`, and if the folder is model2vec's, `max_length`."""
    is_model2vec: bool = True


def read(path: FilePath) -> StaticFolder:
    """Return the model in a local or remote folder, fetching only the files that it needs."""
    folder = _Folder(path_name(path), _fetcher(path))
    modules = folder.json(_MODULES, list)
    inner, is_normalized = _read_modules(folder, modules) if modules else ("", False)
    config = folder.json(_CONFIG, dict)
    if not modules and config and {"num_hidden_layers", "n_layers", "num_layers"} & config.keys():
        raise _transformer(folder.name)
    if not (modules or config or folder.fetch(_TENSORS)):
        if not folder.fetch(f"0_StaticEmbedding/{_TENSORS}"):
            raise InputError(
                f"{folder.name} is a directory that holds no static embedding, since it has no "
                f"{_TENSORS}; name a model's file, or a folder of model2vec's"
            )
        inner = "0_StaticEmbedding/"
    tokenizer = Path(folder.needed(inner + _TOKENIZER)).read_bytes()
    tensors = folder.tensors(inner + _TENSORS)
    if "embeddings" in tensors:
        folder.needed(_CONFIG)
        return StaticFolder(tokenizer, tensors, {"normalize": False, "max_length": 512} | config)
    if "embedding.weight" not in tensors:
        found = ", ".join(list(tensors)[:3]) or "nothing"
        raise InputError(f"{folder.name}: {_TENSORS} holds no table of embeddings, but {found}")
    table = _as_configured(folder, tensors["embedding.weight"], is_normalized)
    return StaticFolder(tokenizer, {"embeddings": table}, {"normalize": is_normalized}, False)


@dataclass(frozen=True)
class _Folder:
    name: str
    fetch: Fetch

    def needed(self, file: str) -> FilePath:
        if (local := self.fetch(file)) is None:
            raise InputError(f"{self.name} has no {file}; fetch or save the whole folder again")
        return local

    def json(self, file: str, kind: type) -> Any:
        """Return a file's list or dict, or an empty one if there is no such file."""
        if (local := self.fetch(file)) is None:
            return kind()
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(Path(local).read_bytes()), kind):
                return value
        raise self.damaged(file, "it is not the JSON expected")

    def tensors(self, file: str) -> dict[str, AnyArray]:
        with Path(self.needed(file)).open("rb") as stream:
            data = map_file(stream)
        if data[:16].tobytes() == b"version https://":
            raise InputError(f"{self.name}: {file} is only a pointer; run git lfs pull there")
        try:
            return read_tensors(data)[1]
        except DamagedError as error:
            raise self.damaged(file, str(error)) from None

    def damaged(self, file: str, reason: str) -> InputError:
        advice = "fetch or save it again"
        return InputError(f"{self.name}: {file} is truncated or damaged ({reason}); {advice}")


def _fetcher(path: FilePath) -> Fetch:
    if not is_url(path):
        return lambda file: local if (local := Path(path, file)).is_file() else None
    from gramlet.formats.cache import local_copy
    from gramlet.stores.hub import HubModel
    from gramlet.stores.url import locate

    if model := HubModel.at(path):
        return model.fetch
    return lambda file: local_copy(url) if (url := locate(path) / file).exists() else None


def _read_modules(folder: _Folder, modules: list[Any]) -> tuple[str, bool]:
    """Return where in the folder the table is, and whether vectors are scaled to unit length."""
    try:
        first, *others = (module["type"].rpartition(".")[2] for module in modules)
        inner = modules[0]["path"].removeprefix("./").removesuffix("/")
    except (LookupError, TypeError, AttributeError):
        raise folder.damaged(_MODULES, "a module has no type or path") from None
    if first == "Transformer":
        raise _transformer(folder.name)
    for module in {first} - {"StaticEmbedding"} | set(others) - {"Normalize"}:
        raise InputError(
            f"{folder.name} has a {module} module, so it is no plain static embedding; "
            f"make one from it with: gramlet distill {folder.name} -o MODEL"
        )
    if inner == ".." or set(inner) & set("/\\:"):
        raise folder.damaged(_MODULES, f"{inner} is not a folder within it")
    return "" if inner in ("", ".") else f"{inner}/", bool(others)


def _transformer(name: str) -> InputError:
    return InputError(
        f"{name} holds a transformer, which gramlet does not run; make a static embedding from it "
        f"with: gramlet distill {name} CORPUS -o MODEL"
    )


def _as_configured(folder: _Folder, table: AnyArray, is_normalized: bool) -> AnyArray:
    """Apply sentence-transformers' own settings, or refuse those that a table cannot stand for."""
    config = folder.json(file := "config_sentence_transformers.json", dict)
    prompts, dim = config.get("prompts"), config.get("truncate_dim")
    if isinstance(prompts, dict) and prompts.get(str(config.get("default_prompt_name"))):
        unsupported = "default_prompt_name"
    elif isinstance(dim, int) and table.ndim == 2 and dim < table.shape[1]:
        if not is_normalized:
            return table[:, :dim]
        unsupported = "truncate_dim"
    else:
        return table
    raise InputError(f"{folder.name}: gramlet cannot follow {unsupported} in {file}; remove it")


def size(path: FilePath) -> int:
    """Return the bytes of a model's table and tokenizer."""
    folder = _Folder(path_name(path), _fetcher(path))
    modules = folder.json(_MODULES, list)
    inner = _read_modules(folder, modules)[0] if modules else ""
    files = (folder.fetch(inner + file) for file in (_TENSORS, _TOKENIZER))
    return sum(Path(file).stat().st_size for file in files if file)


def check_takes_model(path: FilePath) -> None:
    """Raise now the error that `write` would raise after the work is done."""
    with _made(path) as files:
        # A folder may be the teacher's, or any other model's.
        if not is_url(path) and any(map(os.path.exists, files)):
            config = {}
            with suppress(InputError):
                config = _Folder("", _fetcher(path)).json(_CONFIG, dict)
            if config.get("model_type") != "model2vec" and "embedding_dtype" not in config:
                raise InputError(f"{path} holds another kind of model; name a new folder")
        check_writable(files[0])


def write(model: StaticFolder, path: FilePath) -> None:
    """Write model2vec's layout, which sentence-transformers opens too."""
    check_takes_model(path)
    table, length = model.tensors["embeddings"], model.config["max_length"]
    config = {"model_type": "model2vec", "architectures": ["StaticModel"]} | model.config
    config |= {"hidden_dim": table.shape[1], "embedding_dtype": table.dtype.name}
    # sentence-transformers finds in the tokenizer what model2vec finds in the config.
    cutting = {"direction": "Right", "max_length": length, "strategy": "LongestFirst", "stride": 0}
    tokenizer = json.loads(model.tokenizer) | {"truncation": length and cutting, "padding": None}
    steps = [(".", "StaticEmbedding")]
    if config["normalize"]:
        steps.append(("1_Normalize", "Normalize"))
    modules = [
        {"idx": at, "name": str(at), "path": inner, "type": f"sentence_transformers.models.{name}"}
        for at, (inner, name) in enumerate(steps)
    ]
    with _made(path) as files, ExitStack() as drafts:  # No file is replaced until all are written.
        first, *others = [drafts.enter_context(replacing(file)) for file in files]
        write_tensors(model.tensors, first)
        for draft, value in zip(others, (tokenizer, config, modules), strict=True):
            indent, separators = (None, (",", ":")) if value is tokenizer else (2, None)
            text = json.dumps(value, ensure_ascii=False, indent=indent, separators=separators)
            draft.write_bytes(text.encode())


@contextmanager
def _made(path: FilePath) -> Iterator[list[str]]:
    """Yield the files to write in a folder. If that is new and stays empty, it is removed."""
    files = [f"{os.fspath(path).rstrip('/')}/{file}" for file in _WRITTEN]
    if is_new := not is_url(path) and not Path(path).is_dir():
        Path(path).mkdir()
    try:
        yield files
    finally:
        if is_new:
            with suppress(OSError):
                Path(path).rmdir()
