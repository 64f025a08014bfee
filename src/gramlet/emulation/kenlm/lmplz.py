"""Training with the rules and options of KenLM's `lmplz`, on the same counting and smoothing."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gramlet.emulation.kenlm.query import raw_lines
from gramlet.engine.budget import Budget
from gramlet.engine.texts import Texts
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError
from gramlet.formats.kenlm_writer import word_hashes
from gramlet.models.language.ngram.building import tree_of, union
from gramlet.models.language.ngram.counting import count
from gramlet.models.language.ngram.table import NgramTable
from gramlet.models.language.ngram.training import NgramConfig, from_counts
from gramlet.models.language.ngram.trie import find_contexts, parents, select
from gramlet.models.language.sentences import Sentences, to_sentences
from gramlet.models.language.tokens import BEGIN, UNKNOWN
from gramlet.paths import FilePath, path_name
from gramlet.text.tokenizer import Tokenizer, TokenizerRules
from gramlet.text.unicode import SYMBOL


class _LmplzTokenizer(Tokenizer):
    """White space as lmplz knows it, which is without the vertical tab and the form feed."""

    @cached_property
    def rules(self) -> TokenizerRules:
        rules = Tokenizer("whitespace").rules
        entries = rules.tables.entries.copy()
        entries[rules.tables.pages[0] + np.array(list(b"\v\f"))] = SYMBOL
        return rules._replace(tables=rules.tables._replace(entries=entries))


class LmplzModel(NamedTuple):
    words: Texts
    table: NgramTable
    tokens: int
    """The words of the text, without markers."""
    unpruned: list[int]
    """The number of n-grams of each order in the text."""
    discounts: list[list[float]]

    def statistics(self) -> str:
        """Return the figures that lmplz reports on standard error."""
        lines = [f"Unigram tokens {self.tokens} types {self.unpruned[0]}", "Statistics:"]
        rows = zip(np.diff(self.table.trie.starts), self.unpruned, self.discounts, strict=True)
        for order, (kept, seen, (one, two, more)) in enumerate(rows, 1):
            ngrams = kept if kept == seen else f"{kept}/{seen}"
            lines.append(f"{order} {ngrams} D1={one:g} D2={two:g} D3+={more:g}")
        return "\n".join(lines)

    def renumbered(self, budget: Budget) -> "LmplzModel":
        """Return the same model with its words in order of their hashes, after `<unk>`."""
        order = np.append(0, 1 + np.argsort(word_hashes(self.words)[1:]))
        tree = tree_of(self.table.trie, np.argsort(order).astype(np.int32))
        trie, (places,) = union([tree], len(order), budget, thread_count(None))
        moved = np.concatenate(places)
        log10_probs, backoffs = (np.empty_like(values) for values in self.table[1:])
        log10_probs[moved] = self.table.log10_probs
        backoffs[moved[: trie.inner]] = self.table.backoffs
        table = NgramTable(trie, log10_probs, backoffs)
        return self._replace(words=self.words.take(order), table=table)

    def collapsed(self, budget: Budget) -> "LmplzModel":
        """Return a model without back-offs that gives whole sentences the same scores.

        An n-gram pays at once for backing off from itself and its suffixes, and is refunded what
        its context has paid (Heafield, Koehn and Lavie 2012).
        """
        trie, backoffs = self.table.trie, self.table.backoffs
        contexts = find_contexts(trie, budget, thread_count(None))
        paid, values = budget.zeros(trie.size, np.float32), budget.zeros(trie.size, np.float32)
        paid[: trie.inner] = backoffs
        for level in range(1, trie.order):
            for nodes in trie.pieces(level):
                paid[nodes] += paid[parents(trie, nodes)]
                values[nodes] = -paid[contexts[nodes]]
        values += paid
        values += self.table.log10_probs
        none = budget.zeros(trie.inner, np.float32)
        return self._replace(table=NgramTable(trie, values, none))


def estimate(path: FilePath, config: NgramConfig, budget: Budget, skip_unknown: bool) -> LmplzModel:
    """Return the model of a file, read as bytes. `config.vocabulary` is None or a file."""
    tokenizer = _LmplzTokenizer("whitespace")

    def read(file: FilePath) -> Sentences:
        return to_sentences(raw_lines(file), path_name(file), tokenizer, budget)

    listed = read(str(config.vocabulary)).vocabulary if config.vocabulary else None
    vocabulary, stream = read(path)
    if skip_unknown and vocabulary.counts[UNKNOWN]:
        stream = select(stream, stream != UNKNOWN, budget)
    if not (tokens := len(stream) - 2 * int(vocabulary.counts[BEGIN])):
        raise InputError(f"{path_name(path)}: there are no words; give a text on each line")
    raw = count(stream, len(vocabulary), config.order, budget, thread_count(config.threads))
    del stream
    unpruned = np.diff(raw.trie.starts).tolist()
    model = from_counts(raw, vocabulary, tokenizer, config, budget, listed)
    assert isinstance(model.table, NgramTable)
    discounts = model.record["settings"]["discounts"]
    return LmplzModel(model.vocabulary.texts, model.table, tokens, unpruned, discounts)
