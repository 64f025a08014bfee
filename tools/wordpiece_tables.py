"""Write the tables of what the `tokenizers` library does with each character, by asking it.

Models rely on these tables never changing. They are those of tokenizers 0.23.
"""

import sys
import unicodedata

import numpy as np
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers

from gramlet.text import wordpiece_characters as tables

CHARACTERS = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000]
FIRST_MARK, LAST_MARK = "\u0334", "\u0345"  # The lowest and highest combining classes.


def each(normalizer, texts=CHARACTERS):
    """Return the normal form of each text. A bar parts them, and no step changes a bar."""
    forms = []
    for start in range(0, len(texts), 1000):
        some = [text.replace("|", "!") for text in texts[start : start + 1000]]
        forms += normalizer.normalize_str("|".join(some)).split("|")
    return [text if "|" in text else form for text, form in zip(texts, forms, strict=True)]


def step(**chosen):
    steps = "clean_text", "handle_chinese_chars", "strip_accents", "lowercase"
    return each(normalizers.BertNormalizer(**dict.fromkeys(steps, False) | chosen))


def splitting():
    """Return the flags of the characters at which words end."""
    flags = {}
    for start in range(0, len(CHARACTERS), 1000):
        some = CHARACTERS[start : start + 1000]
        words = pre_tokenizers.BertPreTokenizer().pre_tokenize_str(f"aa{'aa'.join(some)}aa")
        kept = set("".join(word for word, _ in words))
        flags |= {character: tables.SPACE for character in some if character not in kept}
        flags |= {word: tables.PUNCTUATION for word, _ in words if len(word) == 1}
    return flags


def word_characters():
    """Return the characters beside which a token that must stand alone is not matched."""
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.add_tokens([AddedToken("<>", single_word=True, normalized=False)])
    found = set()
    for start in range(0, len(CHARACTERS), 1000):
        some = CHARACTERS[start : start + 1000]
        tokens = tokenizer.encode("".join(f"{character}<> " for character in some))
        pairs = zip(tokens.ids, tokens.offsets, strict=True)
        found |= set(some) - {some[first // 4] for token, (first, _) in pairs if token}
    return found


def main():
    entries, replacements = np.zeros(sys.maxunicode + 1, np.int64), [0]
    flags, words, decompose = splitting(), word_characters(), normalizers.NFD()
    forms = (
        step(clean_text=True),
        step(handle_chinese_chars=True),
        step(strip_accents=True),
        each(decompose),
        step(lowercase=True),
    )
    for character, cleaned, spaced, stripped, parts, lower in zip(CHARACTERS, *forms, strict=True):
        entry = flags.get(character, 0) | tables.WORD * (character in words)
        entry |= tables.CONTROL * (not cleaned) | tables.CHINESE * (spaced != character)
        entry |= tables.ACCENT * (not stripped)
        if order := unicodedata.combining(character):  # The library may be too old to know it.
            between = LAST_MARK + character + FIRST_MARK
            entry |= order * (decompose.normalize_str(between) != between) << tables.ORDER_SHIFT
        for form, shift in (parts, tables.DECOMPOSED_SHIFT), (lower, tables.LOWER_SHIFT):
            if form != character:
                entry |= (len(replacements) << 4 | len(form)) << shift
                replacements += map(ord, form)
        entries[ord(character)] = entry
    entries[0xD800:0xE000] = entries[0xFFFD]

    blocks, pages = np.unique(entries.reshape(-1, 128), axis=0, return_inverse=True)
    arrays = tables.Characters(
        (pages * 128).astype(np.int32), blocks.ravel(), np.array(replacements, np.int32)
    )
    fields = [(name, array.dtype, array.shape) for name, array in arrays._asdict().items()]
    np.save(tables.TABLES_FILE, np.array(tuple(arrays), fields))


if __name__ == "__main__":
    main()
