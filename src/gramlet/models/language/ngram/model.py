"""The n-gram language model as users meet it."""

from collections import deque
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from itertools import chain
from math import inf
from typing import TYPE_CHECKING, Any, Self, Unpack

from gramlet.engine.answers import Scores, perplexity_of
from gramlet.engine.arrays import Doubles, Floats, Ids
from gramlet.engine.budget import Budget
from gramlet.engine.texts import Texts, utf8
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError, check_number
from gramlet.formats.native import NativeFile, Record
from gramlet.models.compression import CompressionSettings, refuse_others
from gramlet.models.language.model import LanguageModel
from gramlet.models.language.ngram import storage
from gramlet.models.language.ngram.parameters import NgramParameters
from gramlet.models.language.ngram.scorer import BriefScore, NgramScorer, NgramState
from gramlet.models.language.ngram.scoring import BOS, EOS, marker_options
from gramlet.models.language.ngram.settings import (
    FORMATS,
    NOUN,
    PACKED_FORMATS,
    NgramSettings,
    file_format,
)
from gramlet.models.language.tokens import UNKNOWN, TokenColumns, TokenScore, scored_tokens
from gramlet.paths import FilePath
from gramlet.settings import resolve, size_in_bytes, takes_settings
from gramlet.sources.read import Source
from gramlet.sources.settings import InputConfig

if TYPE_CHECKING:
    from gramlet.cluster_steps import ClusterSteps

_BOTH = BOS | EOS


class NgramModel(LanguageModel):
    """A back-off language model, by default with modified Kneser-Ney smoothing.

    It also opens and saves ARPA files (`.arpa`, which may be compressed as `.arpa.gz`), and KenLM's
    probing files (`.klm`, `.binary` or `.bin`) and tries (`.trie`). Those record no tokenizer, so
    the model must have been trained `for_file`, or have had its tokenizer named.

    Example:
        >>> gramlet.NgramModel.train(gramlet.sample.english(), for_file="lm.arpa").save("lm.arpa")
        >>> gramlet.NgramModel.load("lm.arpa").next("I would", k=1)[0][0]
        'like'
    """

    parameters: NgramParameters
    _kind, _noun, _formats = storage.KIND, NOUN, FORMATS
    _is_quick = True
    _restore = staticmethod(storage.restore)
    # The memory and threads that training was given, which saving keeps to.
    _budget: Budget | None = None
    _threads: int | None = None

    @classmethod
    @takes_settings
    def train(
        cls,
        source: Source,
        *,
        valid: Source | None = None,
        for_file: FilePath | None = None,
        ray: "ClusterSteps | None" = None,
        **settings: Unpack[NgramSettings],
    ) -> Self:
        """Return a model of files, a data frame or any iterable of texts, each line a sentence.

        Args:
            valid: Held-out text. The discounts or alpha that predict it best are chosen.
            for_file: Where the model is to be saved. For ARPA or KenLM, text splits at white space.
            ray: A `Cluster` to count on.

        Example:
            >>> gramlet.NgramModel.train(["a b a", "b a"], order=2).info()["ngrams"]
            [5, 5]
        """
        from gramlet.models.language.ngram.training import ngram_config, train

        config = ngram_config(settings, tuned=valid is not None, for_file=for_file)
        budget = Budget(config.memory)
        with budget.enforced():
            trained = train(source, valid, resolve(InputConfig, settings), config, budget, ray)
        model = cls(replace(trained, tokenizer_named="tokenizer" in settings))
        model._budget, model._threads = budget, config.threads
        return model

    @property
    def order(self) -> int:
        """The length of the longest n-grams."""
        return len(self.parameters.counts)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._scorer.knows(utf8(word))

    @cached_property
    def _scorer(self) -> NgramScorer:
        return NgramScorer(self.parameters)

    @cached_property
    def _score_brief(self) -> BriefScore:
        return self._scorer.brief()

    def score(self, text: str, bos: bool = True, eos: bool = True) -> float:
        try:  # `utf8` would do, but one more call shows in the time of a short text.
            data = text.encode()
        except UnicodeEncodeError:
            data = utf8(text)
        except AttributeError:
            kind = type(text).__name__
            raise TypeError(f"score takes one str, not {kind}; score_batch takes many") from None
        options = _BOTH if bos and eos else marker_options(bos, eos)
        if (log10_prob := self._score_brief(data, options)) < inf:
            return log10_prob
        return self._scorer.score(data, options)[0]

    def _measured(self, texts: Texts, bos: bool, eos: bool, threads: int) -> Scores:
        return self._scorer.scores(texts, marker_options(bos, eos), threads)

    def perplexity(self, text: str, bos: bool = True, eos: bool = True) -> float:
        return float(perplexity_of(*self._scorer.score(utf8(text), marker_options(bos, eos))))

    def score_tokens(self, text: str, bos: bool = True, eos: bool = True) -> list[TokenScore]:
        columns = self._scorer.score_tokens(utf8(text), marker_options(bos, eos))
        tokens = scored_tokens(self.parameters.tokenizer, text, bos, eos)
        return list(map(TokenScore, chain.from_iterable(tokens), *columns))

    def _token_columns(self, texts: Texts, bos: bool, eos: bool, threads: int) -> TokenColumns:
        prepared = self.parameters.tokenizer.prepare(texts)
        scores, (ids, log10_probs, lengths) = self._scorer.details(
            prepared, marker_options(bos, eos)
        )
        return TokenColumns(
            self._scorer.checked(log10_probs), lengths, ids == UNKNOWN, scores.tokens
        )

    def state(self, text: str = "", bos: bool = True) -> NgramState:
        state, opening = b"", ["<s>"] if bos else []
        for word in deque(chain(opening, self._prompt(text, bos)), self.order):
            state = self._scorer.advance(state, word)[1]
        return state

    def advance(self, state: NgramState, word: str) -> tuple[float, NgramState]:
        return self._scorer.advance(state, word)[:2]

    def _next_log10_probs(self, state: NgramState) -> Floats:
        return self._scorer.log10_probs(state, self.parameters.word_ids)

    def _candidates(self, state: NgramState, k: int) -> tuple[Ids, Floats]:
        if (ids := self._scorer.shortlist(state, k)) is None:
            return super()._candidates(state, k)
        return ids, self._scorer.log10_probs(state, ids)

    def _parameters_with(self, **changes: Any) -> NgramParameters:
        named = self.parameters.tokenizer_named or "tokenizer" in changes
        return replace(self.parameters, tokenizer_named=named, **changes)

    @takes_settings
    def compress(
        self,
        source: Source | None = None,
        *,
        for_file: FilePath | None = None,
        **settings: Unpack[CompressionSettings],
    ) -> Self:
        """Return a smaller model, whose values are quantised unless `quantize` is False.

        The n-grams that matter least are pruned until `max_ngrams` are left and the file fits in
        `max_size`, such as "20MB". A value has 8 bits, or as few as 6 if that helps it to fit,
        unless `bits` is given. Besides those, only `threads` applies.

        Args:
            source: Must be None, since a language model is not trained again.
            for_file: Where the model is to be saved, if not as `.gramlet`. `max_size` then holds
                for a `.trie`. For ARPA and probing files, the model is only pruned.

        Example:
            >>> model = gramlet.NgramModel.train(gramlet.sample.english(), order=3)
            >>> sum(model.compress(max_ngrams=2000).info()["ngrams"])
            2000
        """
        from gramlet.models.language.ngram.compression import USUAL_BITS, compress

        taken = "max_size", "max_ngrams", "bits", "quantize", "threads"
        refuse_others(settings, taken, source, NOUN)
        size = size_in_bytes(settings["max_size"]) if "max_size" in settings else None
        ngrams, suffix = settings.get("max_ngrams"), self._format_of(for_file or "")
        if suffix not in PACKED_FORMATS and (size or ngrams is None or "bits" in settings):
            raise InputError(
                f"{for_file}: only a .gramlet or .trie file can be quantised or given a size; "
                "use --max-ngrams"
            )
        if not (quantize := settings.get("quantize", True)) and "bits" in settings:
            raise InputError("give either --bits or --no-quantize, not both")
        # Two codes stand for back-offs of zero, so one bit would leave none for the others.
        check_number("bits", settings.get("bits"), 2, 8, whole=True)
        bits = [settings["bits"]] if "bits" in settings else USUAL_BITS if quantize else []
        threads = thread_count(settings.get("threads"))
        return type(self)(compress(self.parameters, suffix, size, ngrams, bits, threads))

    @classmethod
    def _check_mix_output(cls, parts: Sequence[LanguageModel], path: FilePath) -> None:
        if file_format(path, max(len(part.parameters.counts) for part in parts)) != ".gramlet":
            for part in parts:
                storage.check_exportable(part.parameters, path)

    @classmethod
    def _mixed(
        cls, parts: Sequence[LanguageModel], weights: Doubles, record: Record, threads: int
    ) -> Self:
        from gramlet.models.language.ngram.mixing import merged

        return cls(merged([part.parameters for part in parts], weights, record, threads))

    def _to_native(self) -> NativeFile:
        return storage.to_native(self.parameters, thread_count(self._threads))

    def _saving(self) -> AbstractContextManager[object]:
        return self._budget.enforced() if self._budget else nullcontext()

    def _format_of(self, path: FilePath) -> str:
        if (suffix := file_format(path, self.order)) != ".gramlet":
            storage.check_exportable(self.parameters, path)
        return suffix

    def _export(self, path: FilePath, suffix: str) -> None:
        from gramlet.models.language.ngram.exporting import export

        export(self.parameters, path, self._budget or Budget(), thread_count(self._threads))

    def _facts(self) -> dict[str, Any]:
        facts = {"order": self.order, "ngrams": list(self.parameters.counts), **super()._facts()}
        facts["quantized"] = self.parameters.quantized
        if self.parameters.kenlm_structure:
            facts["structure"] = f"KenLM {self.parameters.kenlm_structure}"
        return facts | {
            key: value for key, value in self.settings.items() if key not in facts and key != "kind"
        }

    def summary(self) -> str:
        return f"{sum(self.parameters.counts):,} n-grams of up to {self.order} tokens"
