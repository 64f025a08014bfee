import random
import subprocess
import sys

import pytest
from ngram_support import backed_off, listed, read_arpa, sentences, token_scores
from support import data_file

from gramlet import InputError, NgramModel, load
from gramlet.models.language.ngram.trie import PIECE

TEXT = sentences(150, words=60)
ARPA = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-1\t<unk>\t0
-99\t<s>\t-0.5
-0.75\t</s>\t0
-0.5\ta\t-0.25
-0.625\tb\t-0.125

\\2-grams:
-0.25\t<s> a\t-0.5
-0.125\tb </s>\t0
-0.375\ta b\t0

\\3-grams:
-0.0625\t<s> a b

\\end\\
"""
QUERIES = ["a b", "b a", "a a b b", "", "a b a b"]


@pytest.fixture(scope="module")
def lm():
    return NgramModel.train(TEXT, order=4, tokenizer="whitespace")


@pytest.fixture
def from_text(tmp_path):
    def read(text):
        (tmp_path / "a.lm").write_bytes(text.encode())
        return load(tmp_path / "a.lm")

    return read


@pytest.mark.parametrize("name", ["a.gramlet", "a.arpa", "a.arpa.gz", "a.arpa.zst", "a.klm"])
def test_each_format_round_trips(lm, name, tmp_path):
    lm.save(tmp_path / name)
    loaded = load(tmp_path / name)
    assert loaded.words == lm.words
    assert loaded.score_batch(TEXT) == lm.score_batch(TEXT)
    assert list(map(loaded.state, TEXT)) == list(map(lm.state, TEXT))
    if name != "a.klm":
        assert listed(loaded, tmp_path) == listed(lm, tmp_path)


@pytest.mark.parametrize("order", [2, 3, 6, 20])
def test_a_trie_holds_the_very_same_model(order, tmp_path):
    model = NgramModel.train(TEXT, order=order, tokenizer="whitespace")
    model.save(tmp_path / "a.trie")
    model.compress(quantize=False).save(tmp_path / "a.gramlet")
    for loaded in load(tmp_path / "a.trie"), load(tmp_path / "a.gramlet"):
        assert loaded.score_batch(TEXT) == model.score_batch(TEXT)
        assert listed(loaded, tmp_path) == listed(model, tmp_path)


def test_a_trie_of_many_pieces_is_the_same_in_little_memory(tmp_path):
    text = sentences(12_000, words=3000, longest=30)
    for name, settings in ("a.trie", {"threads": 1}), ("b.trie", {"memory": "2M", "threads": 3}):
        model = NgramModel.train(text, order=4, for_file=name, **settings)
        model.save(tmp_path / name)
    assert (tmp_path / "a.trie").read_bytes() == (tmp_path / "b.trie").read_bytes()
    assert max(model.info()["ngrams"]) > 2 * PIECE
    for each in load(tmp_path / "a.trie"), model.compress(quantize=False):
        assert each.score_batch(text) == model.score_batch(text)


@pytest.mark.parametrize("order", [1, 2, 20])
def test_arpa_has_a_backoff_on_every_line_below_the_top(order, tmp_path):
    model = NgramModel.train(TEXT, order=order, tokenizer="whitespace")
    model.save(path := tmp_path / "a.arpa")
    rows = [line.split("\t") for line in path.read_text("utf-8").splitlines() if "\t" in line]
    assert all(len(row) == 2 + (len(row[1].split()) < order) for row in rows)
    assert load(path).score_batch(TEXT) == model.score_batch(TEXT)


def test_entries_may_come_in_any_order(lm, from_text, tmp_path):
    entries = listed(lm, tmp_path)
    text = (tmp_path / "listed.arpa").read_text("utf-8")
    sections = [part.split("\n") for part in text.split("\n\n")]
    for lines in sections[1:-1]:
        lines[1:] = random.Random(0).sample(lines[1:], len(lines) - 1)
    assert listed(from_text("\n\n".join(map("\n".join, sections))), tmp_path) == entries


@pytest.mark.parametrize(
    "text",
    [
        ARPA.replace("\t", " "),
        ARPA.replace("\t", " \t ").replace("\n", " \n "),
        ARPA.replace("=", "=      ").replace("ngram ", "ngram  "),
        ARPA.replace("\n\n", "\n").strip(),
        "\ufeff" + ARPA.replace("\n", "\r\n"),
        "It starts with \\data\\\nngram 1=nr\n\\1-grams:\n\n" + ARPA,
        ARPA.replace("3=1\n", "3=1\nngram 4=0\n").replace("\\end", "\\4-grams:\n\n\\end"),
        ARPA.replace("3=1\n", "3=1\nngram 4=0\n"),
        ARPA.replace("1=5", "1=4").replace("-1\t<unk>\t0\n", ""),
        ARPA.replace("<unk>", "<UNK>").replace("\t0\n", "\n").replace("-0.25", "-2.5E-01"),
    ],
)
def test_every_dialect_loads(text, from_text):
    assert from_text(text).score_batch(QUERIES) == from_text(ARPA).score_batch(QUERIES)
    assert from_text(text).score("a b") == -0.25 - 0.0625 - 0.125


def test_missing_suffixes_and_contexts_are_filled_in(lm, from_text, tmp_path):
    rng = random.Random(0)
    entries = {k: v for k, v in listed(lm, tmp_path).items() if len(k) == 1 or rng.random() < 0.7}
    entries = {ngram: (p - 1, backoff) for ngram, (p, backoff) in entries.items()}
    levels = [[ngram for ngram in entries if len(ngram) == order] for order in range(1, 5)]
    text = "\\data\\\n" + "".join(f"ngram {n}={len(each)}\n" for n, each in enumerate(levels, 1))
    for order, level in enumerate(levels, 1):
        text += f"\\{order}-grams:\n"
        text += "".join(f"{entries[g][0]} {' '.join(g)} {entries[g][1]}\n" for g in level)
    model = from_text(text + "\\end\\\n")
    for line in TEXT:
        assert model.score(line) == pytest.approx(sum(token_scores(entries, line, 4)), abs=1e-4)
    filled = listed(model, tmp_path)
    assert all(ngram[1:] in filled and ngram[:-1] in filled for ngram in filled if ngram[1:])
    assert all(p == pytest.approx(backed_off(entries, g), abs=1e-5) for g, (p, _) in filled.items())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.375", "0.375", "line 16: expected a log10 probability"),
        ("-0.375", "-0,375", "line 16: expected a log10 probability"),
        ("-0.375", "nan", "line 16: expected a log10 probability"),
        ("\ta b\t0", "\ta", "line 16: expected 2 word"),
        ("\ta b\t0", "\ta b a", "line 16: .* finite back-off"),
        ("\ta b\t0", "\ta b\t-inf", "line 16: .* finite back-off"),
        ("\ta b\t0", "\ta c", "line 16: .* not among the 1-grams"),
        ("<s> a b\n", "<s> a b\t-1\n", "line 19: the highest order"),
        ("2=3", "2=4", "line 18: the header promises 4 2-grams"),
        ("2=3", "2=2", "line 18: the header promises 2 2-grams"),
        ("2=3", "2=99999999999999", "line 18: the header promises"),
        ("2=3", "7=3", "line 3: expected ngram 2="),
        ("\\end\\\n", "", "cut short"),
        ("\\end\\\n", "\\end\\\nmore", "line 22: there is more text"),
        ("\\data", "iARPA\n\n\\data", "line 1: .*IRSTLM"),
    ],
)
def test_a_bad_arpa_file_gets_its_line_and_cause(old, new, message, from_text):
    with pytest.raises(InputError, match=f"a.lm, .*{message}"):
        from_text(ARPA.replace(old, new))


def test_a_word_with_a_zero_byte_can_be_compressed_but_not_given_to_kenlm(from_text, tmp_path):
    from_text(ARPA.replace("b", "b\0")).compress().save(tmp_path / "small")
    small = load(tmp_path / "small")
    assert "b\0" in small.words
    with pytest.raises(InputError, match="zero byte"):
        small.save(tmp_path / "small.trie")
    assert not (tmp_path / "small.trie").exists()


def test_a_probing_file_cannot_be_listed(lm, tmp_path):
    lm.save(tmp_path / "a.klm")
    probing = load(tmp_path / "a.klm")
    for act in (probing.compress, lambda: NgramModel.mix([lm, probing]), lambda: probing.save("a")):
        with pytest.raises(InputError, match="only hashes"):
            act()


@pytest.mark.parametrize("name", ["kenlm/test.arpa", "kenlm/toy1.arpa", "joshua/test.lm"])
def test_published_arpa_files_score_as_they_say(name):
    entries, model = read_arpa(path := data_file(f"models/ngram/{name}")), load(path)
    entries.setdefault(("<unk>",), (-100, 0))
    for text in (" ".join(word for word in ngram if "s>" not in word) for ngram in entries):
        expected = sum(token_scores(entries, text, model.order))
        assert model.score(text) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["cmu/100.lm.gz", "cmu/turtle.lm", "joshua/oilers.kenlm"])
def test_other_published_models_load(name):
    model = load(data_file(f"models/ngram/{name}"))
    assert model.order == 3
    texts = [model.generate(seed=seed) for seed in range(20)]
    assert {token.ngram_length for text in texts for token in model.score_tokens(text)} >= {2, 3}


def test_scoring_a_file_of_ours_imports_no_trainer_and_no_writer(lm, tmp_path):
    lm.save(tmp_path / "lm")
    program = "import sys, gramlet; gramlet.load(sys.argv[1]).score('a'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program, tmp_path / "lm"], text=True)
    unwanted = "arpa", "kenlm_writer", "neural", "training", "sentences", "exporting", "importing"
    ours = [name for name in modules.split() if name.startswith("gramlet.")]
    assert not [name for name in ours if name.endswith(unwanted)]
