"""Generated sentences, language models in plain Python, and KenLM where it is at hand."""

import math
import random
import subprocess
from collections import Counter, defaultdict

import pytest
from support import PEERS

METHODS = ["modified-kneser-ney", "kneser-ney", "absolute", "additive"]

_KENLM = PEERS / "kenlm/bin"
needs_kenlm = pytest.mark.skipif(
    not (_KENLM / "lmplz").exists(), reason="KenLM is not built; run python -m benchmarks.kenlm"
)


def run_kenlm(program, *arguments, stdin=""):
    command = [_KENLM / program, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, check=True, text=True)


def kenlm(program, *arguments, stdin=""):
    return run_kenlm(program, *arguments, stdin=stdin).stdout


def sentences(count=400, seed=0, words=300, longest=14):
    """Return sentences whose words follow Zipf's law and depend on the word before."""
    rng = random.Random(seed)
    names = [f"w{number}" + "é" * (number % 7) for number in range(words)]
    weights = [1 / rank**1.2 for rank in range(1, words + 1)]
    lines = []
    for _ in range(count):
        ids = rng.choices(range(words), weights, k=rng.randint(0, longest))
        pairs = zip([0, *ids], ids, strict=False)
        lines.append(" ".join(names[(word + before % 3) % words] for before, word in pairs))
    return lines


def write_text(path, lines):
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


def read_arpa(path):
    """Return {words: (log10 probability, back-off)} from a file with tabs."""
    rows = (line.split("\t") for line in path.read_text("utf-8").split("\n") if "\t" in line)
    return {tuple(row[1].split(" ")): (float(row[0]), float([*row, 0][2])) for row in rows}


def write_arpa(path, entries, order):
    """Write entries such as `read_arpa` returns."""
    levels = [[ngram for ngram in entries if len(ngram) == n] for n in range(1, order + 1)]
    lines = ["\\data\\", *(f"ngram {n}={len(each)}" for n, each in enumerate(levels, 1))]
    for n, level in enumerate(levels, 1):
        lines += ["", f"\\{n}-grams:"]
        lines += ["{1}\t{0}\t{2}".format(" ".join(ngram), *entries[ngram]) for ngram in level]
    return write_text(path, [*lines, "", "\\end\\"])


def listed(model, folder):
    model.save(folder / "listed.arpa")
    return read_arpa(folder / "listed.arpa")


def backed_off(entries, ngram):
    if ngram in entries:
        return entries[ngram][0]
    return entries.get(ngram[:-1], (0, 0))[1] + backed_off(entries, ngram[1:])


def token_scores(entries, text, order):
    words = ["<s>", *(word if (word,) in entries else "<unk>" for word in text.split()), "</s>"]
    ends = range(2, len(words) + 1)
    return [backed_off(entries, tuple(words[max(end - order, 0) : end])) for end in ends]


def count_ngrams(lines, order):
    marked = [("<s>", *line.split(), "</s>") for line in lines]
    return Counter(
        words[start:end]
        for words in marked
        for end in range(1, len(words) + 1)
        for start in range(max(end - order, 0), end)
    )


def textbook(lines, order, method, parameters):
    """Return a function from a history and a word to their log10 probability."""
    counts, following = count_ngrams(lines, order), defaultdict(dict)
    if "kneser-ney" in method:
        dict.update(counts, Counter(ngram[1:] for ngram in counts if len(ngram) > 1))
    outcomes = len({ngram for ngram in counts if len(ngram) == 1} | {("<unk>",)}) - 1
    del counts["<s>",]
    for ngram, count in counts.items():
        following[ngram[:-1]][ngram[-1]] = count

    def discount(count):
        return parameters[min(count, len(parameters)) - 1] if count else 0

    def probability(history, word):
        seen = following[history]
        count, total = seen.get(word, 0), sum(seen.values())
        if method == "additive":
            return (count + parameters[0]) / (total + parameters[0] * outcomes)
        lower = probability(history[1:], word) if history else 1 / outcomes
        freed = sum(map(discount, seen.values()))
        return (count - discount(count) + freed * lower) / total if total else lower

    return lambda history, word: math.log10(probability(history, word))


def total_probability(model, text):
    return sum(probability for _, probability in model.next(text, k=-1))
