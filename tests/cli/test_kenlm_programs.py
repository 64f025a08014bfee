import gzip
import io
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from ngram_support import (
    kenlm,
    needs_kenlm,
    read_arpa,
    run_kenlm,
    sentences,
    token_scores,
    write_arpa,
    write_text,
)

from gramlet import NgramModel, load
from gramlet.cli.main import run

TEXT = sentences(3000, words=1500)
QUERIES = [
    *TEXT[:200],
    *sentences(200, seed=1, words=2000),
    " ".join(TEXT),
    "<s> w0 <unk>\vw0 </s>",
]
TINY = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-1\t<unk>
0\t<s>\t-0.5
-0.75\t</s>
-0.25\ta\t-0.125

\\2-grams:
-0.00000015\t<s> a
-0.5\ta </s>

\\end\\
"""


@pytest.fixture
def program(capsys, monkeypatch, tmp_path):
    """Runs a command beside `text` and `tiny.arpa`, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", None)
    write_text(tmp_path / "text", TEXT)
    Path("tiny.arpa").write_text(TINY)

    def command(line, stdin=b"", fails=False):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        status, printed = run(line.split()), capsys.readouterr()
        assert status == fails, printed.err
        return printed

    return command


def test_lmplz_pipes_the_model_that_train_makes(program):
    NgramModel.train(TEXT, order=3, tokenizer="whitespace", prune="0,1").save("native.arpa")
    clean = Path("text").read_bytes()
    for text in clean, b"\xef\xbb\xbf" + clean[:-1].replace(b"\n", b"\r\n"):
        printed = program("lmplz -o3 --prune 0 1 -S 1M -T .", gzip.compress(text))
        assert printed.out == Path("native.arpa").read_text("utf-8")


def test_lmplz_takes_any_bytes_and_little_text(program, caplog):
    program("lmplz -o 2 --arpa out --block_count 3", b"<s> caf\xe9 <unk> </s>\n")
    assert b"\tcaf\xe9 <unk>\n" in Path("out").read_bytes()
    assert "fall back to 0.5, 1, 1.5" in caplog.text
    assert "--block_count is not needed" in caplog.text


@pytest.mark.parametrize("flag", ["--renumber", "--collapse_values"])
def test_other_forms_of_a_model_give_sentences_the_same_scores(flag, program):
    program("lmplz -o 4 --text text --arpa plain")
    program(f"lmplz -o 4 --text text --arpa other {flag}")
    plain, other = read_arpa(Path("plain")), read_arpa(Path("other"))
    assert list(plain.items()) != list(other.items())
    start = other["<s>",][0]  # Collapsed, it holds a back-off that is paid in advance.
    for text in QUERIES[:400:9]:
        scores = [sum(token_scores(each, text, 4)) for each in (plain, other)]
        assert scores[0] == pytest.approx(scores[1] + start, abs=1e-4)


def test_query_prints_words_totals_and_a_summary(program):
    assert program("query tiny.arpa", b"a\nb a").out.splitlines() == [
        "a=3 2 -1.5e-7\t</s>=2 2 -0.5\tTotal: -0.5000002 OOV: 0",
        "b=0 1 -1.5\ta=3 1 -0.25\t</s>=2 2 -0.5\tTotal: -2.25 OOV: 1",
        f"Perplexity including OOVs:\t{10 ** ((float(np.float32(0.5000002)) + 2.25) / 5)}",
        f"Perplexity excluding OOVs:\t{10 ** ((float(np.float32(0.5000002)) + 0.75) / 4)}",
        "OOVs:\t1",
        "Tokens:\t5",
    ]
    assert program("query -n -v sentence tiny.arpa", b"a\n").out == "Total: -0.25 OOV: 0\n"


def test_query_can_answer_each_line_as_it_arrives(program):
    command = [sys.executable, "-m", "gramlet", "query", "-b", "tiny.arpa"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for word in b"a", b"b":
            process.stdin.write(word + b"\n")
            process.stdin.flush()
            assert process.stdout.readline().startswith(word + b"=")
        assert process.communicate()[0].endswith(b"Tokens:\t4\n")


FAULTS = [
    ("-u -7", TINY.replace("-1\t<unk>\n", "").replace("1=4", "1=3"), -7.5 - 0.25 - 0.5),
    ("-i", TINY.replace("-0.5\ta", "0.5\ta"), -1.5 - 0.25),
    ("-s", re.sub(r".*</s>\n", "", TINY).replace("1=4", "1=3").replace("2=2", "2=1"), -2.875),
]


@pytest.mark.parametrize(("flags", "arpa", "score"), FAULTS, ids=["-u", "-i", "-s"])
def test_build_binary_mends_what_its_flags_allow(flags, arpa, score, program):
    Path("in").write_text(arpa)
    assert program(f"build_binary {flags} probing in out").err == "SUCCESS\n"
    assert load("out").score("b a") == score
    program("build_binary in out", fails=flags in ("-i", "-s"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lmplz", "-o/--order"),
        ("lmplz -o 2", "standard input: there are no words"),
        ("lmplz -o 2 --intermediate x", "--intermediate: not supported"),
        ("lmplz -o 2 --prune 1 0", "never fall"),
        ("lmplz -o 2 --discount_fallback 1.5", "count of 1"),
        ("lmplz -o 2 --vocab_pad 9 --interpolate_unigrams 0", "--vocab_pad"),
        ("lmplz -o 2 -S lots", "-S/--memory"),
        ("lmplz -o 2 -T absent/", "no folder absent"),
        ("lmplz -o 2 --text text --arpa text", "one of the inputs"),
        ("build_binary -q 8 tiny.arpa out", "only a trie can be quantised"),
        ("build_binary -b 8 trie tiny.arpa out", "give -q too"),
        ("build_binary -q 26 trie tiny.arpa out", "from 1 to 25"),
        ("build_binary -a 256 trie tiny.arpa out", "from 0 to 255"),
        ("build_binary tree tiny.arpa out", "expected [probing|trie]"),
        ("build_binary -r 8 tiny.arpa out", "-r: not supported"),
        ("build_binary -p 1 tiny.arpa out", "-p must be above 1"),
        ("build_binary text out", "text is not an ARPA file"),
        ("query -v 3 tiny.arpa", "-v"),
        ("query absent", "absent: No such file"),
    ],
)
def test_a_refusal_is_one_line_that_names_its_cause(line, cause, program):
    (message,) = program(line, fails=True).err.splitlines()
    assert cause in message
    assert not Path("out").exists()


@needs_kenlm
@pytest.mark.parametrize(
    ("lines", "flags"),
    [
        (3000, "-o 5 --verbose_header --renumber --prune 0 0 1"),
        (3000, "-o 3 --interpolate_unigrams 0 --limit_vocab_file words"),
        (3000, "-o 4 --collapse_values --prune 0 1"),
        (3000, "--order=2 --vocab_pad 5000 --prune 1"),
        (3, "-o 3 --interpolate_unigrams --discount_fallback 0.25 0.75"),
        (3, "-o 1 --renumber --collapse_values"),
    ],
)
def test_lmplz_writes_what_the_original_does(lines, flags, program):
    write_text(Path("text"), ["w0\fw0 \vw0\0w0 <unk> w1é <s> w0\r", *TEXT[:lines]])
    write_text(Path("words"), sentences(40, seed=3))
    flags += " -S 50M --text text --skip_symbols" + " --discount_fallback" * ("fallb" not in flags)
    theirs, ours = run_kenlm("lmplz", *flags.split()), program(f"lmplz {flags}")
    reported = "\n".join(re.findall(r"(?m)^(?:Unigram tok|Statis|\d \d.* D1).*", theirs.stderr))
    number = re.compile(r"(?<![^\s=])-?\d[\d.e-]*(?=\s)")
    for texts in (theirs.stdout, ours.out), (reported + "\n", ours.err):
        assert number.sub("", texts[0]) == number.sub("", texts[1])
        values = [np.array(number.findall(text), float) for text in texts]
        assert np.abs(values[0] - values[1]).max() < 2e-5


@needs_kenlm
@pytest.mark.parametrize(
    ("order", "flags"),
    [
        *((4, flags) for flags in ("", "-v -p 1.05", "-w after -S 1M -p 3")),
        *((order, flags) for order in (2, 3, 6) for flags in ("trie", "-q 8 -a 255 trie")),
        *((4, f"{flags} trie") for flags in ("-v -p 2", "-a 0", "-a 3", "-q 1 -b 2", "-q 16 -b 5")),
        (2, "-q 1 trie"),
    ],
)
def test_build_binary_writes_what_the_original_does(order, flags, program):
    program(f"lmplz -o {order} --text text --arpa arpa")
    kenlm("build_binary", "-S", "10M", *flags.split(), "arpa", "theirs")
    program(f"build_binary {flags} arpa ours")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    estimate = run_kenlm("build_binary", *flags.removesuffix("trie").split(), "arpa").stderr
    assert program(f"build_binary {flags} arpa").err.endswith(estimate)


@needs_kenlm
@pytest.mark.parametrize("flags", ["", "-q 6 -a 22"])
@pytest.mark.parametrize("missing", ["suffixes", "<unk>", "the top order"])
def test_a_trie_of_a_model_with_gaps_is_the_originals(missing, flags, program):
    program("lmplz -o 5 --text text --arpa whole")
    entries = read_arpa(Path("whole"))
    if missing == "suffixes":  # As SRILM prunes. KenLM refuses a model that lacks a context.
        entries = {g: v for g, v in entries.items() if len(g) in (1, 5) or len("".join(g)) % 3}
        whole = read_arpa(Path("whole"))
        entries |= {g[:n]: whole[g[:n]] for g in entries for n in range(1, len(g))}
    else:
        entries = {
            g: v for g, v in entries.items() if missing not in (*g, len(g) == 5 and "the top order")
        }
    write_arpa(Path("arpa"), entries, 5)
    kenlm("build_binary", "-S", "10M", *flags.split(), "trie", "arpa", "theirs")
    program(f"build_binary {flags} trie arpa ours")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()


def test_a_trie_scores_as_its_arpa_file_does_though_contexts_are_missing(program):
    program("lmplz -o 4 --text text --arpa whole")
    entries = read_arpa(Path("whole"))
    write_arpa(Path("arpa"), {g: v for g, v in entries.items() if len(g) != 2 or g[0] < g[1]}, 4)
    program("build_binary -a 22 trie arpa ours")
    assert load("ours").score_batch(TEXT) == load("arpa").score_batch(TEXT)


def test_train_mix_convert_and_compress_write_tries(program):
    program("train lm text -o a.trie --order 3")
    program("convert a.trie -o a.arpa")
    program("build_binary trie a.arpa built")
    assert Path("a.trie").read_bytes() == Path("built").read_bytes()
    assert "at least 2 bits" in program("build_binary -q 1 trie a.arpa built", fails=True).err
    program("mix a.trie a.arpa -o mixed.trie")
    assert load("mixed.trie").score(TEXT[0]) == pytest.approx(
        load("a.trie").score(TEXT[0]), abs=1e-3
    )
    program("compress a.trie -o small.trie --max-size 80KB")
    assert 79_000 < Path("small.trie").stat().st_size <= 80_000
    assert load("small.trie").info()["structure"] == "KenLM quantized array trie"


@needs_kenlm
@pytest.mark.parametrize(("flags", "arpa", "_"), FAULTS, ids=["-u", "-i", "-s"])
def test_build_binary_mends_as_the_original_does(flags, arpa, _, program):
    Path("in").write_text(arpa)
    kenlm("build_binary", *flags.split(), "in", "theirs")
    program(f"build_binary {flags} in ours")
    outputs = [kenlm("query", name, stdin="b a\na a b\n") for name in ("ours", "theirs")]
    outputs.append(program("query ours", b"b a\na a b\n").out)
    assert len({output.replace(" -0\t", " 0\t") for output in outputs}) == 1


@needs_kenlm
@pytest.mark.parametrize("structure", [None, "probing", "-p 1.05 probing", "trie", "-q 8 trie"])
def test_query_prints_what_the_original_does(structure, program):
    program("lmplz -o 5 --text text --arpa arpa")
    if structure:
        kenlm("build_binary", *structure.split(), "arpa", "binary")
    model, text = "binary" if structure else "arpa", "\n".join(QUERIES) + "\n"
    for flags in "", "-n -l lazy", "-b -v 1", "-v0", "-v word -v summary", "-nv sentence":
        theirs = kenlm("query", *flags.split(), model, stdin=text)
        assert program(f"query {flags} {model}", text.encode()).out.split("\t") == theirs.split(
            "\t"
        )
    assert program(f"query {model}").out == kenlm("query", model)
