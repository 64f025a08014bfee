"""Write the tiny static embedding in `gramlet.sample`, from word vectors of the sample's texts."""

import json
import string

import numpy as np

import gramlet
from gramlet.embedding.static import StaticParameters
from gramlet.text.pieces import PieceTokenizer

words = gramlet.WordVectors.train(gramlet.sample.english(), dim=16, min_count=2, threads=1)
known = [word for word in words.words if word.isalpha()]
tokens = ["[UNK]", *known, *string.ascii_lowercase, *(f"##{x}" for x in string.ascii_lowercase)]
tokens = list(dict.fromkeys(tokens))
definition = {
    "normalizer": {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": True,
        "strip_accents": None,
        "lowercase": True,
    },
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "model": {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {token: number for number, token in enumerate(tokens)},
    },
}
table = words.embed([token.removeprefix("##") for token in tokens])
table = (table - table.mean(axis=0)).astype(np.float16)
tokenizer = PieceTokenizer(json.dumps(definition).encode())
gramlet.StaticEmbedding(StaticParameters(tokenizer, table)).save(gramlet.sample.STATIC)
