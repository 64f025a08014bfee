"""What every language model offers, given how it scores tokens and goes from word to word."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self, Unpack

import numpy as np

from gramlet.engine.answers import Scores, perplexity_of
from gramlet.engine.arrays import Doubles, Floats, Ids, offsets_of
from gramlet.engine.texts import Texts, pack
from gramlet.engine.threads import spans, thread_count
from gramlet.errors import InputError, check_number
from gramlet.formats.detect import ModelFile
from gramlet.formats.files import Origin
from gramlet.formats.native import Record
from gramlet.formats.suffixes import output_format
from gramlet.models.base import Model
from gramlet.models.language.tokens import (
    MARKERS,
    TOKENS_AT_ONCE,
    UNKNOWN,
    TokenColumns,
    TokenScore,
    probabilities,
    scored_tokens,
)
from gramlet.models.registry import model_class
from gramlet.paths import FilePath
from gramlet.settings import checked, resolve, takes_settings
from gramlet.sources.read import Source, source_name, text_batches
from gramlet.sources.settings import InputConfig, InputSettings
from gramlet.sources.unlabelled import read_texts
from gramlet.text.settings import (
    TokenizerConfig,
    TokenizerName,
    TokenizerOptions,
    TokenizerSettings,
)

_COLDEST = 1e-9  # A temperature below this counts as 0.


@dataclass(frozen=True)
class Perplexity:
    """How well a model predicts some texts. Tokens include each text's `</s>`."""

    perplexity: float
    perplexity_without_unknown: float
    log10_prob: float
    texts: int
    tokens: int
    unknown: int

    def as_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def _repr_html_(self) -> str:
        from gramlet.display.pages import result_page  # A first score must not wait for `Shown`.

        return result_page(self)


class LanguageModel(Model[Any]):
    """Gives texts their probabilities, and continues them: what n-gram and neural models share.

    Where they are options, `bos` starts a text after `<s>`, and `eos` scores a closing `</s>`.
    Those two markers are left out of the middle of a text.

    Example:
        >>> gramlet.NgramModel.train(gramlet.sample.english(), order=3).save("lm.gramlet")
        >>> model = gramlet.LanguageModel.load("lm.gramlet")
        >>> model.score("where is my order") > model.score("order my is where")
        True
    """

    # A subclass writes `_token_columns`, `state`, `advance` and `_next_log10_probs`. Its parameters
    # have a `tokenizer`, a `vocabulary` that starts with <unk>, and a `file_name`.

    @classmethod
    @takes_settings
    def mix(
        cls,
        models: Iterable["LanguageModel"],
        weights: Sequence[float] | str | None = None,
        *,
        valid: Source | None = None,
        for_file: FilePath | None = None,
        threads: int | None = None,
        **settings: Unpack[InputSettings],
    ) -> "LanguageModel":
        """Return one model that interpolates several. It is an `NgramModel` if they all are.

        Args:
            models: Two or more, which split text in the same way.
            weights: One for each model, such as [0.7, 0.3]. Default: equal.
            valid: Held-out text on which to fit the weights instead.
            for_file: Where the model is to be saved, so that a wrong format is refused at once.

        Example:
            >>> texts = gramlet.sample.english()
            >>> parts = [gramlet.NgramModel.train(texts, order=order) for order in (2, 3)]
            >>> gramlet.LanguageModel.mix(parts, [3, 1]).settings["weights"]
            [0.75, 0.25]
        """
        from gramlet.models.language.mixing import check_tokenizers, fitted_weights, given_weights

        parts, reading, count = list(models), resolve(InputConfig, settings), thread_count(threads)
        if not all(isinstance(part, LanguageModel) for part in parts):
            raise TypeError(f"mix takes language models, as from gramlet.load; got {parts!r}")
        if len(parts) < 2:
            raise InputError(f"mixing takes at least two models, got {len(parts)}")
        result = model_class("ngram" if all(part._kind == "ngram" for part in parts) else "mixture")
        assert issubclass(result, LanguageModel)
        result._check_mix_output(parts, for_file or "")
        check_tokenizers([part.parameters.tokenizer for part in parts])
        if valid is None:
            reading.refuse(*settings, source="mixing without valid")
            shares = given_weights(weights, len(parts))
        elif weights is None:
            shares = fitted_weights(
                [part._token_columns(texts, True, True, count) for part in parts]
                for texts in read_texts(valid, reading, verbatim=True)
            )
        else:
            raise InputError("valid is for fitting weights, so give either it or them")
        used = [part for part, share in zip(parts, shares, strict=True) if share]
        record: Record = {"settings": {"weights": shares.tolist()}}
        return result._mixed(used, shares[shares > 0], record, count)

    @classmethod
    def _check_mix_output(cls, parts: Sequence["LanguageModel"], path: FilePath) -> None:
        """Raise if the format of `path` could not hold what `_mixed` makes of `parts`."""
        output_format(path, cls._noun, cls._formats)

    @classmethod
    def _mixed(
        cls, parts: Sequence["LanguageModel"], weights: Doubles, record: Record, threads: int
    ) -> Self:
        """Return the weighted mean of some models. The two classes that `mix` returns write it."""
        raise NotImplementedError

    def _token_columns(self, texts: Texts, bos: bool, eos: bool, threads: int) -> TokenColumns:
        raise NotImplementedError

    def state(self, text: str = "", bos: bool = True) -> Any:
        """Return the state after a text, for `advance`. An n-gram model's can be hashed.

        Example:
            >>> model = gramlet.NgramModel.train(gramlet.sample.english(), order=3)
            >>> model.state("where is my") == model.state("what is my")
            True
        """
        raise NotImplementedError

    def advance(self, state: Any, word: str) -> tuple[float, Any]:
        """Return the log10 probability of one token, taken as it is, and the state after it.

        Example:
            >>> model = gramlet.NgramModel.train(gramlet.sample.english(), order=3)
            >>> log10_prob, state = model.advance(model.state("where is"), "my")
            >>> state == model.state("where is my")
            True
        """
        raise NotImplementedError

    def _next_log10_probs(self, state: Any) -> Floats:
        """Return the log10 probability of each of `words` after a state."""
        raise NotImplementedError

    def _candidates(self, state: Any, k: int) -> tuple[Ids, Floats]:
        """Return ascending ids that include the `k` likeliest words', and their scores."""
        log10_probs = self._next_log10_probs(state)
        return np.arange(len(log10_probs), dtype=np.int32), log10_probs

    @property
    def words(self) -> list[str]:
        """The vocabulary, with `<unk>` first."""
        return list(self.parameters.vocabulary.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and bool(self.parameters.vocabulary.ids([word])[0] > UNKNOWN)

    def score(self, text: str, bos: bool = True, eos: bool = True) -> float:
        """Return the log10 probability of a text.

        Example:
            >>> model = gramlet.NgramModel.train(gramlet.sample.english(), order=3)
            >>> model.score("where is my order") > model.score("order my is where")
            True
        """
        return float(self._measured(pack([text]), bos, eos, 1).log10_probs[0])

    def score_batch(
        self,
        texts: Iterable[str],
        bos: bool = True,
        eos: bool = True,
        *,
        threads: int | None = None,
    ) -> list[float]:
        """Return what `score` would for each of any iterable or column of texts, on all cores.

        Example:
            >>> model = gramlet.NgramModel.train(gramlet.sample.english(), order=3)
            >>> model.score_batch(["my order", "a refund"])[0] == model.score("my order")
            True
        """
        scores = self._measure(text_batches(texts), bos, eos, threads=threads)
        return [value for batch in scores for value in batch.log10_probs.tolist()]

    def _measure(
        self,
        batches: Iterable[Texts],
        bos: bool = True,
        eos: bool = True,
        *,
        threads: int | None = None,
    ) -> Iterator[Scores]:
        """Yield arrays of each text's score, tokens and unknown words, for batches of texts."""
        count = thread_count(threads)
        return (self._measured(texts, bos, eos, count) for texts in batches)

    def _measured(self, texts: Texts, bos: bool, eos: bool, threads: int) -> Scores:
        log10_probs, _, unknown, tokens = self._token_columns(texts, bos, eos, threads)
        ends, sums = offsets_of(tokens)[1:], np.zeros((3, texts.size))
        for start, stop in spans(len(unknown), TOKENS_AT_ONCE):
            owners = np.searchsorted(ends, np.arange(start, stop, dtype=np.int64), "right")
            values, missed = log10_probs[start:stop], unknown[start:stop]
            for row, added in zip(sums, (values, np.where(missed, 0, values), missed), strict=True):
                row[owners[0] : owners[-1] + 1] += np.bincount(owners - owners[0], added)
        return Scores(sums[0], tokens, sums[1], sums[2].astype(np.int64))

    def perplexity(self, text: str, bos: bool = True, eos: bool = True) -> float:
        """Return the perplexity of one text: lower for a text that the model expects.

        Example:
            >>> model = gramlet.NgramModel.train(gramlet.sample.english(), order=3)
            >>> model.perplexity("where is my order") < model.perplexity("order my is where")
            True
        """
        scores = self._measured(pack([text]), bos, eos, 1)
        return float(perplexity_of(scores.log10_probs[0], scores.tokens[0]))

    def score_tokens(self, text: str, bos: bool = True, eos: bool = True) -> list[TokenScore]:
        """Return the score of each token of a text.

        Example:
            >>> model = gramlet.NgramModel.train(gramlet.sample.english(), order=3)
            >>> [(each.token, each.unknown) for each in model.score_tokens("my zebra")]
            [('my', False), ('zebra', True), ('</s>', False)]
        """
        return list(self._each_token_score(text, bos, eos))

    def _each_token_score(self, text: str, bos: bool, eos: bool) -> Iterator[TokenScore]:
        """Yield the items of `score_tokens`, whose list takes 40 times the memory of the text."""
        columns, stop = self._token_columns(pack([text]), bos, eos, 1)[:3], 0
        for tokens in scored_tokens(self.parameters.tokenizer, text, bos, eos):
            start, stop = stop, stop + len(tokens)
            yield from map(TokenScore, tokens, *(each[start:stop].tolist() for each in columns))

    def _prompt(self, text: str, bos: bool) -> Iterator[str]:
        """Yield the tokens of a text to continue. For characters, its last space counts."""
        tokenizer, tokens = self.parameters.tokenizer, []
        for tokens in filter(None, scored_tokens(tokenizer, text, bos, eos=False)):
            yield from tokens
        if tokenizer.name == "characters" and tokens and text[-1] in " \t":
            yield "▁"

    @takes_settings
    def evaluate(
        self, source: Source, *, threads: int | None = None, **settings: Unpack[InputSettings]
    ) -> Perplexity:
        """Return the perplexity of files or texts, with and without the unknown words.

        Example:
            >>> model = gramlet.NgramModel.train(gramlet.sample.english(), order=3)
            >>> result = model.evaluate(["where is my zebra"])
            >>> result.tokens, result.unknown
            (5, 1)
        """
        batches = read_texts(source, resolve(InputConfig, settings), verbatim=True)
        texts, sums = 0, np.zeros(4)
        for scores in self._measure(batches, threads=threads):
            texts += len(scores.tokens)
            sums += [column.sum() for column in scores]
        if not texts:
            raise InputError(f"{source_name(source)}: there are no texts; give one on each line")
        total, tokens, known_total, unknown = sums.tolist()
        known = perplexity_of(known_total, tokens - unknown)
        overall = perplexity_of(total, tokens)
        return Perplexity(float(overall), float(known), total, texts, int(tokens), int(unknown))

    def next(self, text: str = "", k: int = 10, bos: bool = True) -> list[tuple[str, float]]:
        """Return the `k` likeliest next words with their probabilities. `k=-1` gives them all.

        Example:
            >>> model = gramlet.NgramModel.train(gramlet.sample.english(), order=3)
            >>> [word for word, probability in model.next("I would", k=1)]
            ['like']
        """
        if operator.index(k) < 1 and k != -1:
            raise InputError(f"k must be at least 1, or -1 for every word, got {k}")
        vocabulary = self.parameters.vocabulary
        k = k if k > 0 else len(vocabulary)
        ids, log10_probs = self._candidates(self.state(text, bos), k + 1)  # One may be <s>.
        least = np.partition(log10_probs, -k - 1)[-k - 1] if k < len(ids) else -np.inf
        best = np.flatnonzero((log10_probs >= least) & (ids != vocabulary.ids(["<s>"])))
        best = best[np.argsort(-log10_probs[best], kind="stable")[:k]]
        words = vocabulary.texts.take(ids[best]).strings()
        return list(zip(words, probabilities(log10_probs[best]).tolist(), strict=True))

    def generate(
        self,
        prompt: str = "",
        *,
        max_tokens: int = 200,
        temperature: float = 1.0,
        seed: "int | np.random.Generator | None" = None,
    ) -> str:
        """Return the prompt's tokens and a random continuation, up to `</s>`. `<unk>` is not drawn.

        A `temperature` below 1 favours likely words, and 0 always takes the likeliest.

        Example:
            >>> model = gramlet.NgramModel.train(gramlet.sample.english(), order=3)
            >>> model.generate("I would", max_tokens=1, temperature=0)
            'i would like'
        """
        check_number("max_tokens", max_tokens, 1, 10**9, whole=True)
        check_number("temperature", temperature, 0, 1000)
        if not isinstance(seed, np.random.Generator):
            check_number("seed", seed, 0, 2**63, whole=True)
        drawn = self._draw(self.state(prompt), temperature, np.random.default_rng(seed))
        tokens = [*self._prompt(prompt, bos=True), *islice(drawn, max_tokens)]
        if self.parameters.tokenizer.name == "characters":
            return "".join(tokens).replace("▁", " ")
        return " ".join(tokens)

    def _draw(
        self, state: Any, temperature: float, generator: "np.random.Generator"
    ) -> Iterator[str]:
        """Yield random words until `</s>` is drawn."""
        vocabulary = self.parameters.vocabulary
        unknown, begin, end = vocabulary.ids(MARKERS).tolist()
        while True:
            log10_probs = self._next_log10_probs(state)
            log10_probs[[unknown, max(begin, unknown)]] = -np.inf  # A file may lack <s>.
            if log10_probs[chosen := int(log10_probs.argmax())] == -np.inf:
                return
            if temperature > _COLDEST:
                with np.errstate(over="ignore"):
                    sums = probabilities((log10_probs - log10_probs[chosen]) / temperature).cumsum()
                chosen = int(sums.searchsorted(generator.random() * sums[-1], "right"))
            if chosen == end:
                return
            (word,) = vocabulary.texts.between(chosen, chosen + 1).strings()
            yield word
            state = self.advance(state, word)[1]

    @takes_settings
    def with_tokenizer(
        self, tokenizer: TokenizerName, **settings: Unpack[TokenizerOptions]
    ) -> Self:
        """Return this model with another way to split text. ARPA and KenLM files record none.

        Naming its own tokenizer, with no settings, only allows it to be saved as such a file.

        Example:
            >>> model = gramlet.NgramModel.train(gramlet.sample.english(), order=3)
            >>> model.with_tokenizer("whitespace").info()["tokenizer"]
            'whitespace'
        """
        from gramlet.sources.user_dictionary import tokenizer_for

        chosen = checked(TokenizerSettings, {"tokenizer": tokenizer, **settings})
        if settings or tokenizer != (splitter := self.parameters.tokenizer).name:
            splitter = tokenizer_for(resolve(TokenizerConfig, chosen), "utf-8")
        return type(self)(self._parameters_with(tokenizer=splitter))

    def _parameters_with(self, **changes: Any) -> Any:
        return replace(self.parameters, **changes)

    @classmethod
    def _from_file(cls, file: ModelFile, path: FilePath, origin: Origin | None) -> Self:
        # Some damage shows only in scoring, and the error should then name the file.
        model = super()._from_file(file, path, origin)
        model.parameters = model._parameters_with(file_name=source_name(path))
        return model

    def _facts(self) -> dict[str, Any]:
        tokenizer = self.parameters.tokenizer
        return {"tokenizer": tokenizer.name, "drop_punctuation": tokenizer.drop_punctuation}
