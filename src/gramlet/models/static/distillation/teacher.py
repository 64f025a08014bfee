"""The teacher: a sentence transformer, of which no file is ever run or unpickled."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from gramlet.embedding.pretrained import summed_rows
from gramlet.engine.arrays import Floats, Ints, offsets_of, ragged_spans
from gramlet.engine.texts import pack
from gramlet.errors import InputError, import_extra
from gramlet.paths import FilePath, is_url, path_name
from gramlet.stores.hub import HubModel
from gramlet.text.pieces import PieceTokenizer, Selection

# Other modules are the model's own code, or keep weights where they cannot be checked.
_WITH_WEIGHTS = "Transformer", "StaticEmbedding", "Dense", "LayerNorm", "WeightedLayerPooling"
_WITHOUT_WEIGHTS = "Pooling", "Normalize", "Dropout"


class ModelFiles:
    """A model's folder, or its name on the hub."""

    def __init__(self, place: FilePath) -> None:
        self.place, self.name, self.hub = os.fspath(place), path_name(place), None
        if os.path.isdir(place):  # noqa: PTH112 (This one never raises.)
            return
        is_name = isinstance(place, str) and re.fullmatch(r"(\w[\w.-]*/)?\w[\w.@-]*", place)
        if is_name and not Path(place).exists():
            self.hub = HubModel.at(f"hf://{'sentence-transformers/' * (not is_name[1])}{place}")
        elif is_url(place):
            self.hub = HubModel.at(place)
        if not self.hub or self.hub.file:
            raise InputError(
                f"{self.name} is neither a model's folder nor a name on the hub, such as "
                "sentence-transformers/all-MiniLM-L6-v2"
            )

    def fetch(self, file: str) -> Path | None:
        if self.hub:
            return self.hub.fetch(file)
        return local if (local := Path(self.place, file)).is_file() else None

    def json(self, file: str) -> Any:
        return json.loads(local.read_bytes()) if (local := self.fetch(file)) else {}

    def check_is_teacher(self) -> None:
        try:
            # sentence-transformers takes the mean of a plain transformer's outputs.
            plain = [{"type": "sentence_transformers.Transformer", "path": ""}]
            for module in self.json("modules.json") or plain:
                kind = module["type"].rpartition(".")[2]
                is_known = kind in _WITH_WEIGHTS + _WITHOUT_WEIGHTS
                if not (is_known and module["type"].startswith("sentence_transformers.")):
                    raise InputError(
                        f"{self.name} needs the module {module['type']}, which gramlet does not "
                        "run; embed the texts yourself, and give their vectors as the teacher"
                    )
                if kind in _WITH_WEIGHTS:
                    self._check_weights(f"{module['path']}/".lstrip("./"), kind == "Transformer")
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{self.name} has a damaged JSON file ({error!r})") from None

    def _check_weights(self, inner: str, may_be_sharded: bool) -> None:
        files = ["model.safetensors"]
        if not self.fetch(inner + files[0]):
            index = self.json(f"{inner}{files[0]}.index.json") if may_be_sharded else {}
            files = list(index.get("weight_map", {}).values())
        if named := self.json(f"{inner}config.json").get("transformers_weights"):
            files = [named]
        if not (files and all(file.endswith(".safetensors") for file in files)):
            raise InputError(
                f"{self.name} has no {inner}model.safetensors; gramlet reads weights in no other "
                "form, since a pickle can run code"
            )


class Teacher:
    def __init__(self, files: ModelFiles) -> None:
        library = import_extra("sentence_transformers", "distill")
        torch = import_extra("torch", "distill")
        try:
            with _without_bars():
                self._model = library.SentenceTransformer(
                    files.hub.name if files.hub else files.place,
                    revision=files.hub.revision if files.hub else None,
                    trust_remote_code=False,
                    model_kwargs={"use_safetensors": True},
                )
        except Exception as error:  # The libraries have no class of their own for errors.
            cause = " ".join(str(error).split()[:40]) or type(error).__name__
            if "trust_remote_code" in str(error):
                cause = "it needs code of its own, which gramlet never runs"
            raise InputError(f"{files.name} cannot be loaded as a teacher: {cause}") from None
        self._model.to(
            torch.bfloat16 if _has_bfloat16(torch, self._model.device) else torch.float32
        )
        self._batch_tokens = 2048 if self._model.device.type == "cpu" else 32_768
        self.dim = len(self._encode(["a"])[0])

    def tokenizer(self) -> bytes:
        """Return the contents of its `tokenizer.json`."""
        found = getattr(self._model.tokenizer, "backend_tokenizer", self._model.tokenizer)
        if not hasattr(found, "to_str"):
            raise InputError("the teacher has no tokenizer.json; name one with --tokenizer")
        return str(found.to_str()).encode()

    def inputs(self, words: list[str]) -> Floats:
        """Return each word's vector before the teacher's first layer, which takes no time."""
        nn, tokenizer = import_extra("torch", "distill").nn, PieceTokenizer(self.tokenizer())
        # The tokens' table comes before those of positions and segments.
        kinds = nn.Embedding | nn.EmbeddingBag
        table = next(module for module in self._model.modules() if isinstance(module, kinds))
        ids, offsets = tokenizer.ids(pack(words), Selection())
        used, places = np.unique(ids, return_inverse=True)
        rows = table.weight.detach()[used].float().cpu().numpy()
        return summed_rows(rows, places.astype(np.int32), offsets)

    def vectors(
        self,
        texts: Sequence[str],
        lengths: Ints,
        fewest: int,
        deadline: float,
        advance: Callable[[float], None],
    ) -> Iterator[Floats]:
        """Yield the vectors of the `fewest` first texts, and of as many more as there is time for.

        `lengths` has each text's number of tokens. `advance` is told of each share of the work.
        """
        began, start, step, shown = time.monotonic(), 0, fewest, 0.0
        while start < len(texts) and step > 0:
            # Texts of one length go together, since a batch is padded to its longest.
            order = np.argsort(lengths[start : start + step], kind="stable")
            found = np.empty((len(order), self.dim), np.float32)
            load = offsets_of(lengths[start + order] + 1)
            for first, last in ragged_spans(load, self._batch_tokens):
                batch = order[first:last]
                found[batch] = self._encode([texts[start + at] for at in batch])
                by_time = (time.monotonic() - began) / max(deadline - began, 1e-9)
                done = min(max((start + last) / len(texts), by_time), 1)
                advance(done - shown)
                shown = done
            yield found
            start, now = start + len(order), time.monotonic()
            fitting = int((deadline - now) * start / max(now - began, 1e-9))
            # The pace may change, so only half of what seems to fit is begun.
            step = min(fitting // 2, 8192) if fitting >= 128 else 0

    def _encode(self, texts: list[str]) -> Floats:
        found = self._model.encode(
            texts, batch_size=len(texts), show_progress_bar=False, convert_to_tensor=True
        )
        vectors: Floats = found.float().cpu().numpy()
        if not np.isfinite(vectors).all():
            raise InputError("the teacher gives vectors that are not finite; its files are damaged")
        return vectors


def _has_bfloat16(torch: Any, device: Any) -> bool:
    """Return whether the hardware multiplies 16-bit floats itself. If emulated, they are slower.

    They make MiniLM nearly four times as fast on such a CPU, and hardly change its vectors.
    PyTorch's 8-bit weights are faster still, but leave a cosine of only .91 with the true vectors.
    """
    if device.type == "cuda":
        return bool(torch.cuda.get_device_capability(device)[0] >= 8)
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


@contextmanager
def _without_bars() -> Iterator[None]:
    """transformers shows a bar as it loads weights, even where there is no terminal."""
    logging = import_extra("transformers.utils.logging", "distill")
    was_enabled = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if was_enabled:
            logging.enable_progress_bar()
