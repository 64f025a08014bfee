"""What every model is: plain parameters, with one way to load, save, describe and pickle them."""

import copy
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np

from gramlet.engine.arrays import Floats
from gramlet.engine.texts import Texts, alone, utf8
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError
from gramlet.formats.detect import ModelFile, on_disk, read_model_file
from gramlet.formats.files import Origin, checking
from gramlet.formats.native import NativeFile, Record, write_native
from gramlet.formats.suffixes import output_format
from gramlet.models.registry import CLASSES, model_class
from gramlet.paths import FilePath, is_url, path_name
from gramlet.sources.read import Source, text_batches
from gramlet.sources.settings import InputConfig
from gramlet.sources.unlabelled import read_texts

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class _HasRecord(Protocol):
    @property
    def record(self) -> Record: ...


Parameters = TypeVar("Parameters", bound=_HasRecord)


class Model(Generic[Parameters]):
    """A trained model. It never changes, and any number of threads may share it.

    Each subclass has a `train`, and the methods of some of `gramlet.protocols`.

    Example:
        >>> model = gramlet.Classifier.train(gramlet.sample.TRAIN)
        >>> model.save("tickets.gramlet")
        >>> gramlet.Model.load("tickets.gramlet").info()["kind"]
        'classifier'
    """

    # A subclass sets these, and writes `summary`, `_facts`, `_restore` and `_to_native`.
    _kind: str
    """What its files and the registry call it."""
    _noun: str
    """What messages call it, such as "a tagger"."""
    _formats: ClassVar[tuple[str, ...]] = ()
    """The extensions of other programs' formats, which its `_export` writes."""
    _is_quick = False
    """Whether a short text takes microseconds. A network can take a second."""
    _is_newly_saved = False
    """Whether its file has yet to be opened for workers to share."""

    def __init__(self, parameters: Parameters, origin: Origin | None = None) -> None:
        self.parameters = parameters
        self._origin = origin  # The file that holds the very same model, if there is one.

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Return the model in a file, as `gramlet.load` does, if it is of this class.

        Example:
            >>> gramlet.Classifier.train(gramlet.sample.TRAIN).save("tickets.gramlet")
            >>> gramlet.Classifier.load("tickets.gramlet").predict("where is my parcel")[0][0]
            'delivery'
        """
        return cls._load(path, None)

    @classmethod
    def _load(cls, path: FilePath, mmap: bool | None) -> Self:
        origin = Origin.of(local := on_disk(path))
        file = read_model_file(path, mmap=mmap, copy=local)
        path = path_name(path) if is_url(path) else path
        if file is None:
            raise InputError(f"{path} is not a model in any format that gramlet reads")
        if file.kind not in CLASSES:
            raise InputError(f"{path} holds {file.kind}, which this version of gramlet cannot open")
        if issubclass(cls, found := model_class(file.kind)):  # A user's subclass, perhaps.
            found = cls
        elif not issubclass(found, cls):
            raise InputError(
                f"{path} holds a model of the kind {file.kind!r}, which is no {cls.__name__}; "
                "open it with gramlet.load"
            )
        # A worker cannot open a model again from just one of its several files.
        model = found._from_file(
            file, path, origin if getattr(file, "stands_alone", True) else None
        )
        if origin:
            origin.check_not_overwritten()
        return model

    def save(self, path: FilePath) -> None:
        """Write the model in the format that the extension of `path` names.

        Ours, `.gramlet`, holds any model whole. The help of each class lists its other formats. A
        file that is already there is replaced only once the new one is complete.

        Example:
            >>> gramlet.WordVectors.train(gramlet.sample.TRAIN).save("words.vec")
        """
        with self._saving():
            if (suffix := self._format_of(path)) == ".gramlet":
                write_native(self._to_native(), path)
                self._origin, self._is_newly_saved = Origin.of(path), True
            else:
                self._export(path, suffix)

    def info(self) -> dict[str, Any]:
        """Return the model's kind, sizes, settings and history, as JSON could hold them.

        Example:
            >>> gramlet.WordVectors.train(gramlet.sample.TRAIN, dim=20).info()["dim"]
            20
        """
        facts = {"kind": self._kind, **self._facts()}
        return facts | {"settings": self.settings, "history": self.history}

    def summary(self) -> str:
        """Return the model's size in a few words.

        Example:
            >>> gramlet.Classifier.train(["good", "bad"], labels=["yes", "no"]).summary()
            '2 labels'
        """
        raise NotImplementedError

    @property
    def settings(self) -> dict[str, Any]:
        """What the model was trained with, as far as its file tells."""
        return copy.deepcopy(self.parameters.record.get("settings", {}))

    @property
    def history(self) -> list[dict[str, float]]:
        """Each epoch's `loss`, and its figures on any validation data."""
        return copy.deepcopy(self.parameters.record.get("history", []))

    def plot_history(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the `history` on matplotlib's axes, new ones by default, and return them.

        Example:
            >>> model = gramlet.Classifier.train(gramlet.sample.TRAIN, valid=0.2)
            >>> model.plot_history().figure.savefig("training.png")
        """
        from gramlet.display import plots

        return plots.history(self.history, ax)

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The columns of a table that it reads unless told otherwise, if it remembers any."""
        columns = getattr(self.parameters, "columns", {})
        return InputConfig(text_column=columns.get("text_column")).text_columns

    def _facts(self) -> dict[str, Any]:
        """Return what `info` says of this kind of model alone."""
        raise NotImplementedError

    @staticmethod
    def _restore(file: Any) -> Parameters:
        """Return the parameters in a file, having checked all that kernels will rely on."""
        raise NotImplementedError

    def _to_native(self) -> NativeFile:
        """Return what a `.gramlet` file holds of the model."""
        raise NotImplementedError

    def _export(self, path: FilePath, suffix: str) -> None:
        """Write the model in one of `_formats`."""
        raise NotImplementedError

    def _read_texts(self, source: Source, reading: InputConfig) -> Iterator[Texts]:
        """Yield the texts of a source to apply the model to. It may remember a table's columns."""
        return read_texts(source, reading)

    def _batches(self, texts: Iterable[Any]) -> Iterator[Texts]:
        """Yield texts in memory just as they are, or those of a table in memory by its columns."""
        if isinstance(texts, list) and texts and isinstance(texts[0], str):
            # The usual case, in which every microsecond shows.
            return iter([alone(utf8(texts[0]))]) if len(texts) == 1 else text_batches(texts)
        from gramlet.sources.items import has_columns, peeked

        texts = peeked(texts)
        return self._read_texts(texts, InputConfig()) if has_columns(texts) else text_batches(texts)

    def _saving(self) -> AbstractContextManager[object]:
        """Return what holds while the model is written, such as a limit on memory."""
        return nullcontext()

    def _format_of(self, path: FilePath) -> str:
        return output_format(path, self._noun, self._formats)

    @classmethod
    def _of(cls, parameters: Parameters, origin: Origin | None = None) -> Self:
        """Return the model of some parameters. A class whose constructor differs overrides this."""
        return cls(parameters, origin)

    @classmethod
    def _from_file(cls, file: ModelFile, path: FilePath, origin: Origin | None) -> Self:
        with checking(path):
            return cls(cls._restore(file), origin)

    @classmethod
    def _parameters_of(cls, start_from: "Model[Parameters] | None") -> Parameters | None:
        if start_from is not None and not isinstance(start_from, cls):
            raise InputError(
                f"the model to start from must be a {cls.__name__}, got {start_from!r}"
            )
        return None if start_from is None else start_from.parameters

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary()}>"

    def _repr_html_(self) -> str:
        from gramlet.display.pages import model_page

        return model_page(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the parameters, so that the pickle stands alone, and the name of their file.

        Unpickling on this machine maps what this process has mapped, so that they share one copy
        of the weights. A worker of `multiprocessing` is sure to be here, and is sent names alone.
        """
        if (origin := self._origin) is None:
            return _unpickle, (type(self), None, self.parameters)
        # Registering with multiprocessing's pickler would mean importing it at every start.
        to_worker = sys._getframe(1).f_globals.get("__name__") == "multiprocessing.reduction"
        if to_worker and self._is_newly_saved and origin.is_unchanged():
            self._kept_for_workers, self._is_newly_saved = read_model_file(origin.path), False
        shared = origin.shared()
        by_name = to_worker and any(each and each.is_unchanged() for each in (shared, origin))
        return _unpickle, (type(self), origin, None if by_name else self.parameters, shared)


class EmbeddingModel(Model[Parameters]):
    """A model that gives each text a vector. A subclass writes `dim` and `_embed`."""

    @property
    def dim(self) -> int:
        """The length of a vector."""
        raise NotImplementedError

    def embed(self, texts: Iterable[str] | Texts, *, threads: int | None = None) -> Floats:
        """Return a row for each of any iterable or column of texts, on all cores by default.

        A text in which the model knows nothing gets zeros. A data frame or a list of dicts is read
        by the model's `text_columns`, or else by its column `text`.

        Example:
            >>> model = gramlet.WordVectors.train(gramlet.sample.TRAIN, dim=20)
            >>> model.embed(["my parcel is late", "refund"]).shape
            (2, 20)
        """
        count = thread_count(threads)
        return self._in_batches(lambda batch: self._embed(batch, count), texts)

    def _embed(self, texts: Texts, threads: int) -> Floats:
        raise NotImplementedError

    def _in_batches(self, embed: Callable[[Texts], Floats], texts: Iterable[str] | Texts) -> Floats:
        rows = list(map(embed, [texts] if isinstance(texts, Texts) else self._batches(texts)))
        if len(rows) == 1:
            return rows[0]
        return np.concatenate([np.empty((0, self.dim), np.float32), *rows])


class SentenceModel(EmbeddingModel[Parameters]):
    """A model whose vectors are made for comparing whole texts."""

    def similarity(self, first: str, second: str) -> float:
        """Return the cosine of two texts, or 0 if either has no vector.

        Example:
            >>> model = gramlet.Charagram.train([("refund", "money back"), ("parcel", "package")])
            >>> model.similarity("parcel", "package") > model.similarity("parcel", "refund")
            True
        """
        a, b = self.embed([first, second]).astype(np.float64)
        return float(np.clip(a @ b / (np.sqrt((a @ a) * (b @ b)) or 1), -1, 1))

    def similar(self, query: str, k: int = 10, *, among: Source) -> list[tuple[str, float]]:
        """Return the `k` (text, cosine) pairs nearest to a text. A `k` of -1 means all.

        Args:
            among: A file, a table or an iterable of texts. Every call embeds them all, so for
                several queries make a `TextIndex`.

        Example:
            >>> model = gramlet.Charagram.train([("refund", "money back"), ("parcel", "package")])
            >>> model.similar("acme widgits", among=["Zanzibar Coffee", "Acme Widgets"])[0][0]
            'Acme Widgets'
        """
        index_class: Any = model_class("text index")
        nearest: list[tuple[str, float]] = index_class(self, among).similar(query, k)
        return nearest


def load(path: FilePath, *, mmap: bool | None = None) -> Any:
    """Return the model in a file of ours or of another program's, which is known by its content.

    To let an editor or a type checker know the result's class, call that class's `load`, such as
    `Classifier.load`.

    Args:
        path: The file or its URL; for a static embedding, also a folder or `hf://owner/name`. The
            model has its own copy, which its worker processes share.
        mmap: Map the file itself. That opens at once, and all programs share its memory, but the
            file must not be overwritten while in use. Default: only if `$GRAMLET_MMAP` is 1, or
            a copy would take more than half of the free memory.

    Example:
        >>> gramlet.NgramModel.train(gramlet.sample.TRAIN, order=3).save("lm.gramlet")
        >>> gramlet.load("lm.gramlet").order
        3
    """
    return Model._load(path, mmap)


def _unpickle(
    cls: type[Model[Any]], origin: Origin | None, parameters: Any, shared: Origin | None = None
) -> Model[Any]:
    for source, mmap in (shared, True), (origin, None):
        with suppress(OSError):  # The process that shared its copy may have just ended.
            if source and source.is_unchanged():
                file = read_model_file(source.path, mmap=mmap)
                if file and source.is_unchanged():
                    return cls._from_file(file, source.path, source)
    if origin and parameters is None:
        raise InputError(f"{origin.path} was replaced while its model was being sent to a worker")
    return cls._of(parameters)
