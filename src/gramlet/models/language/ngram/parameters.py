"""All that an n-gram model consists of, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Ids, Words64
from gramlet.errors import InputError
from gramlet.formats.kenlm import PackedTrie, ProbingTables
from gramlet.formats.native import Record
from gramlet.models.language.ngram.table import NgramTable
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary


class WordHashes(NamedTuple):
    """The vocabulary of a KenLM file that has only the hashes of its words."""

    hashes: Words64
    ids: Ids


@dataclass(frozen=True)
class NgramParameters:
    """Word 0 is `<unk>`."""

    tokenizer: Tokenizer
    lexicon: Vocabulary | WordHashes
    table: NgramTable | ProbingTables | PackedTrie
    record: Record
    unchecked: bool = False
    """Whether the table has not been read through, and so may be damaged."""
    file_name: str = "the model"
    kenlm_structure: str = ""
    """For a table from a file of KenLM's, the name of its kind."""
    kenlm_counts: Sequence[int] = ()
    quantized: bool = False
    """Whether the values above the unigrams have been rounded to a few."""
    tokenizer_named: bool = False
    """Whether the user chose the tokenizer, and so knows how the model's words are spelt."""

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """Each word once."""
        if self.kenlm_structure and len(self.word_ids) < len(self._listed):
            return self._listed.take(self.word_ids)
        return self._listed

    @cached_property
    def word_ids(self) -> Ids:
        """The table's id for each of `vocabulary`. A KenLM file may list a word twice."""
        ids = np.arange(len(self._listed), dtype=np.int32)
        return ids[self._listed.ids(self._listed.texts) == ids] if self.kenlm_structure else ids

    @property
    def _listed(self) -> Vocabulary:
        if isinstance(self.lexicon, WordHashes):
            raise InputError(
                "this KenLM file was built without its words (build_binary -v), so it can only "
                "score; use the ARPA file that it was built from"
            )
        return self.lexicon

    @cached_property
    def counts(self) -> list[int]:
        """The number of n-grams of each order."""
        if isinstance(self.table, NgramTable):
            return list(map(int, np.diff(self.table.trie.starts)))
        return list(
            map(int, self.table.counts if isinstance(self.table, PackedTrie) else self.kenlm_counts)
        )
