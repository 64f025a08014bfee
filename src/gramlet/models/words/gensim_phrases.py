"""gensim's phrases as ours, from its file or from ours."""

from dataclasses import replace

import numpy as np

from gramlet.embedding.word_storage import native_phrases
from gramlet.engine.texts import pack
from gramlet.formats.gensim import GensimFile
from gramlet.formats.native import NativeFile, Record
from gramlet.text.linked_phrases import Linking
from gramlet.text.phrases import PhraseJoiner, PhrasePairs
from gramlet.text.tokenizer import Tokenizer


def restore(
    file: GensimFile | NativeFile,
) -> tuple[Tokenizer, PhraseJoiner, Record, Linking | None]:
    if isinstance(file, NativeFile):
        one_pass = replace(file, description={"phrase_passes": 1})
        connectors = frozenset(map(str, file.value("connectors", list)))
        linking = Linking(file.value("delimiter", str), connectors)
        return Tokenizer("tokens"), native_phrases(one_pass), file.record(), linking
    from gramlet.formats.gensim.phrases import SavedPhrases

    saved = SavedPhrases(file.saved)
    firsts, rests, scores = saved.pairs()
    with np.errstate(over="ignore"):
        joiner = PhraseJoiner((PhrasePairs(pack(firsts), pack(rests), scores.astype(np.float32)),))
    record: Record = {"settings": {"thresholds": [saved.threshold], "min_count": saved.min_count}}
    is_plain = saved.delimiter == "_" and not saved.connectors
    linked = None if is_plain else Linking(saved.delimiter, saved.connectors)
    return Tokenizer("tokens"), joiner, record, linked
