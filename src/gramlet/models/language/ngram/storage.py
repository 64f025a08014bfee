"""An n-gram model's parameters from any file, checked, and to a file of ours."""

import dataclasses
import json
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gramlet.engine.arrays import Floats, Ids
from gramlet.engine.budget import Budget
from gramlet.engine.simd import LANES, WORD_LANES
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError
from gramlet.formats.files import checking, require
from gramlet.formats.kenlm import (
    STRUCTURES,
    KenlmFile,
    PackedTrie,
    ProbingTables,
    read_trie,
    read_words,
)
from gramlet.formats.native import NativeFile, vocabulary_arrays
from gramlet.limits import MAX_ORDER
from gramlet.models.language.ngram.packed import unpacked
from gramlet.models.language.ngram.parameters import NgramParameters, WordHashes
from gramlet.models.language.ngram.table import NgramTable
from gramlet.models.language.ngram.trie import ABSENT, SHARD_BITS, Trie, indexed, parents, subset
from gramlet.models.language.tokens import MARKERS
from gramlet.paths import FilePath
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gramlet.formats.arpa import ArpaFile

KIND = "ngram"

_CHECKED_AT_ONCE = 1 << 20  # Reading through this many n-grams takes a hundredth of a second.
_CODES = 256
WHITESPACE = Tokenizer("whitespace")
"""How the programs that read ARPA and KenLM files split text."""
_DEFAULT_TOKENIZER = "unicode"  # Any other has been named by the user.


def check_exportable(parameters: NgramParameters, path: FilePath) -> None:
    """Refuse to hand ARPA's or KenLM's readers words that the user does not know were changed."""
    if parameters.tokenizer.name == _DEFAULT_TOKENIZER and not parameters.tokenizer_named:
        raise InputError(
            f"{path}: this format's readers split text at white space, but the model's words were "
            "lower-cased and parted from punctuation; train it with --tokenizer whitespace or, if "
            "their text will be prepared in that way, give --tokenizer unicode (in Python, "
            "tokenizer= or with_tokenizer)"
        )


def native_size(parameters: NgramParameters) -> int:
    """Return a close upper bound on the size of a `.gramlet` file."""
    file = _laid_out(parameters, parameters.table)
    arrays = sum(array.nbytes + 100 for array in file.arrays.values())
    return arrays + len(json.dumps(json.dumps(file.description))) + 100


def restore(file: "NativeFile | KenlmFile | ArpaFile") -> NgramParameters:
    """Return the model in a file, having checked all that scoring does not check as it goes."""
    if isinstance(file, NativeFile):
        return _from_native(file)
    if isinstance(file, KenlmFile):
        lexicon: Vocabulary | WordHashes = WordHashes(file.hashes, file.ids)
        if file.words is not None:
            lexicon = Vocabulary(file.words, np.zeros(file.words.size, np.int64))
            if isinstance(file.tables, PackedTrie) and (np.diff(file.ids) != 1).any():
                lexicon.table[:, 1] = np.append(0, file.ids)[lexicon.table[:, 1]]
        return NgramParameters(
            WHITESPACE,
            lexicon,
            file.tables,
            {},
            unchecked=True,
            kenlm_structure=file.structure,
            kenlm_counts=file.counts,
            quantized=file.structure.startswith("quantized"),
        )
    from gramlet.models.language.ngram.importing import from_arpa

    return NgramParameters(WHITESPACE, *from_arpa(file, Budget(), thread_count(None)), {})


def whole_table(parameters: NgramParameters, threads: int) -> NgramTable:
    """Return a model as a table of ours, checked so that it is safe to read from end to end."""
    table = parameters.table
    if isinstance(table, ProbingTables):
        raise InputError(
            "a KenLM probing file holds only hashes of its n-grams and cannot list them, so it "
            "cannot be converted, mixed or compressed; use the ARPA file that it was built from"
        )
    with checking(parameters.file_name):
        if isinstance(table, PackedTrie):
            table = unpacked(table, Budget())
            _check_nodes(table)
            if len(parameters.vocabulary) < table.trie.starts[1]:
                return _with_only(table, parameters.word_ids, threads)
            return table._replace(trie=indexed(table.trie, Budget(), threads))
        if parameters.unchecked:
            _check_all(table, threads)
        return table


def _with_only(table: NgramTable, word_ids: Ids, threads: int) -> NgramTable:
    """Return a table without the unused 1-grams that KenLM keeps for words listed twice."""
    trie, kept = table.trie, np.ones(table.trie.size, bool)
    kept[trie.level(0)] = np.isin(trie.words[trie.level(0)], word_ids)
    unused = np.flatnonzero(~kept)
    is_used = np.isin(trie.words[trie.starts[1] : trie.size], unused).any()
    is_used |= (trie.children[unused] != trie.children[unused + 1]).any()
    require(not is_used, "it has n-grams of unlisted words")
    values = (each[kept[: len(each)]] for each in (table.log10_probs, table.backoffs))
    return NgramTable(subset(trie, kept, Budget(), threads), *values)


def _check_nodes(table: NgramTable) -> None:
    trie, children = table.trie, table.trie.children
    joined = (children[trie.starts[:-1]] == trie.starts[1:]).all()
    require(joined and (children[:-1] <= children[1:]).all(), "its tree is garbled")
    words = trie.words[: trie.size]
    require(words.view(np.uint32).max() < trie.starts[1], "it has n-grams of unlisted words")
    require((words[trie.level(0)] == np.arange(trie.starts[1])).all(), "its words are garbled")
    for level in range(1, trie.order):
        for piece in trie.pieces(level):
            nodes = slice(max(piece.start - 1, trie.starts[level]), piece.stop)
            ascending = (np.diff(parents(trie, nodes)) > 0) | (np.diff(words[nodes]) > 0)
            require(ascending.all(), "its n-grams are out of order")
    require(
        (table.log10_probs < np.inf).all() and np.isfinite(table.backoffs).all(), "it holds NaN"
    )


def _check_all(table: NgramTable, threads: int) -> None:
    _check_nodes(table)
    expected = indexed(table.trie, Budget(), threads)
    require(all(map(np.array_equal, expected[3:], table.trie[3:])), "its index is garbled")


def to_native(parameters: NgramParameters, threads: int) -> NativeFile:
    """Lay out an `ngram` model: a compressed one as it is, and any other as our faster table.

    The table is a tree. A node's parent is the n-gram less its oldest word. Nodes are numbered
    order by order and siblings by word, so a unigram's node is its word's id. Word 0 is `<unk>`.

    - `words`: the vocabulary.
    - `trie.starts` (int64): the first node of each order, and then the number of nodes.
    - `trie.words` (int32): each node's oldest word, and then 16 zeros.
    - `trie.children` (uint32): a node below the top order has the children from `children[node]` to
      `children[node + 1]`.
    - `trie.slots`, `trie.shards` (int64): hash tables for nodes in families of over 16, and where
      each starts. They follow from the arrays above, by the hash that `trie.py` states.
    - `log10_probs.exact`, `backoffs.exact` (float32): each node's values. The top order has no
      back-offs. A back-off of -0.0 marks an n-gram that is the context of no other.
    - `*.codes` (uint8), `*.codebooks` (float32, orders by 256): written empty. If they are not,
      `exact` has only the unigrams, and each other node has a code, which is decoded on opening.
    - `quantized`: present, and true, if the values were once rounded.
    - `record`: its `settings` are the method with its discounts or alpha and any pruning, or a
      mixture's weights.

    A compressed model has the same tree in the layout of a KenLM trie, which `formats/kenlm.py`
    states. Besides `tokenizer` and `record`, it has only these:

    - `structure`: `quantized array trie`, or with exact values `array trie`.
    - `packed.counts` (int64): the number of n-grams of each order.
    - `packed.data` (uint8): all that KenLM's file has between the words' hashes and their
      spellings.
    - `packed.words` (uint8): `<unk>`, and then the other words in order of KenLM's hash, each
      followed by the lowest byte that none of them holds.
    """
    if parameters.kenlm_structure or not isinstance(parameters.table, PackedTrie):
        return _laid_out(parameters, whole_table(parameters, threads))
    if parameters.unchecked:
        whole_table(parameters, threads)
    return _laid_out(parameters, parameters.table)


def _laid_out(
    parameters: NgramParameters, table: NgramTable | PackedTrie | ProbingTables
) -> NativeFile:
    description: dict[str, Any] = {
        "tokenizer": dataclasses.asdict(parameters.tokenizer),
        "record": parameters.record,
    }
    if parameters.tokenizer_named and parameters.tokenizer.name == _DEFAULT_TOKENIZER:
        description["tokenizer_named"] = True
    arrays: dict[str, NDArray[Any]]
    if isinstance(table, PackedTrie):
        from gramlet.formats.kenlm_writer import spelt

        # Words end with a byte that none of them holds. That is not always KenLM's zero.
        texts = parameters.vocabulary.texts
        words = spelt(texts, int(np.bincount(texts.data, minlength=256).argmin()))
        arrays = {"packed.counts": table.counts, "packed.data": table.data, "packed.words": words}
        return NativeFile(KIND, description | {"structure": STRUCTURES[table.structure]}, arrays)
    assert isinstance(table, NgramTable)
    if parameters.quantized:
        description["quantized"] = True
    arrays = vocabulary_arrays("words", parameters.vocabulary)
    arrays |= {f"trie.{field}": array for field, array in table.trie._asdict().items()}
    for name, values in ("log10_probs", table.log10_probs), ("backoffs", table.backoffs):
        arrays[f"{name}.exact"], arrays[f"{name}.codes"] = values, np.zeros(0, np.uint8)
        arrays[f"{name}.codebooks"] = np.zeros((0, _CODES), np.float32)
    return NativeFile(KIND, description, arrays)


def _from_native(file: NativeFile) -> NgramParameters:
    table: NgramTable | PackedTrie
    if "structure" in file.description:
        vocabulary, table = _read_packed(file)
        unchecked, quantized = True, bool(table.code_starts.any())
    else:
        vocabulary, table = _read_table(file)
        quantized = "quantized" in file.description or bool(len(file.arrays["log10_probs.codes"]))
        if not (unchecked := table.trie.size > _CHECKED_AT_ONCE):
            _check_all(table, 1)
    return NgramParameters(
        file.tokenizer(),
        vocabulary,
        table,
        file.record(),
        unchecked,
        quantized=quantized,
        tokenizer_named=file.description.get("tokenizer_named") is True,
    )


def _read_packed(file: NativeFile) -> tuple[Vocabulary, PackedTrie]:
    structure, data = file.value("structure", str), file.array("packed.data", np.uint8, None)
    require(structure in STRUCTURES[2:], f"its structure is {structure!r}")
    counts = file.array("packed.counts", np.int64, None).tolist()
    require(2 <= len(counts) <= MAX_ORDER, f"its order is {len(counts)}")
    require(
        counts[0] > 0 and 0 <= min(counts) <= max(counts) < 8 * len(data), "its counts are garbled"
    )
    trie = read_trie(data, counts, STRUCTURES.index(structure))
    require(len(trie.data) == len(data), "its counts are garbled")
    spellings = file.array("packed.words", np.uint8, None)
    require(len(spellings), "it has no words")
    words = read_words(spellings, counts[0], int(spellings[-1]))
    return Vocabulary(words, np.zeros(words.size, np.int64)), trie


def _read_table(file: NativeFile) -> tuple[Vocabulary, NgramTable]:
    vocabulary, starts = file.vocabulary("words"), file.array("trie.starts", np.int64, None)
    require(2 <= len(starts) <= MAX_ORDER + 1, f"its order is {len(starts) - 1}")
    ascending = (starts[:-1] <= starts[1:]).all() and starts[-1] < ABSENT
    require(ascending and starts[:2].tolist() == [0, len(vocabulary)], "its levels are garbled")
    require(len(vocabulary) and vocabulary.ids(MARKERS)[0] == 0, "its first word is not <unk>")
    inner, size = starts[-2:].tolist()
    shards = file.array("trie.shards", np.int64, (size >> SHARD_BITS) + 2)
    require(shards[0] == 0 and (shards[:-1] <= shards[1:]).all(), "its index is garbled")
    trie = Trie(
        starts,
        file.array("trie.words", np.int32, size + LANES),
        file.array("trie.children", np.uint32, inner + 1),
        file.array("trie.slots", np.int64, int(shards[-1]) + WORD_LANES),
        shards,
    )
    values = _values(file, "log10_probs", trie, size), _values(file, "backoffs", trie, inner)
    return vocabulary, NgramTable(trie, *values)


def _values(file: NativeFile, name: str, trie: Trie, size: int) -> Floats:
    """Return a value for each of `size` nodes. A file may hold codes for all but the unigrams."""
    codes = file.array(f"{name}.codes", np.uint8, None)
    require(len(codes) in (0, size - trie.starts[1]), f"it has {len(codes):,} {name}")
    exact = file.array(f"{name}.exact", np.float32, size - len(codes))
    books = file.array(f"{name}.codebooks", np.float32, trie.order if len(codes) else 0, _CODES)
    if not len(codes):
        return exact
    levels = np.split(codes, trie.starts[2:-1] - len(exact))
    return np.concatenate([exact, *map(np.take, books[1:], levels)])
