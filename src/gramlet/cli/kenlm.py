"""KenLM's programs, with their flags and their output."""

import sys
from argparse import Namespace
from dataclasses import replace
from math import ceil, inf, log10
from typing import TYPE_CHECKING

import gramlet
from gramlet.cli import kenlm_flags
from gramlet.cli.output import check_destination, shown, write
from gramlet.errors import InputError, check_number, warn
from gramlet.limits import MAX_ORDER
from gramlet.stores.url import locate

if TYPE_CHECKING:
    from gramlet.formats.kenlm import TrieLayout


def lmplz(*arguments: str) -> None:
    """Train an n-gram model, as KenLM's lmplz does."""
    flags = kenlm_flags.lmplz().as_boost(arguments)

    from gramlet.emulation.kenlm.lmplz import estimate
    from gramlet.engine.budget import Budget
    from gramlet.engine.threads import thread_count
    from gramlet.formats.arpa_writer import is_stream
    from gramlet.models.language.ngram.exporting import to_arpa
    from gramlet.models.language.ngram.smoothing import FALLBACK
    from gramlet.models.language.ngram.training import NgramConfig

    check_number("order", flags.order, 1, MAX_ORDER, whole=True)
    check_number("vocab_pad", flags.vocab_pad, 0, 2**63, whole=True)
    if flags.vocab_pad and not flags.interpolate_unigrams:
        raise InputError("--vocab_pad needs interpolated unigrams; leave out one of the two flags")
    if not is_stream(flags.arpa):
        check_destination(flags.arpa, flags.text, flags.limit_vocab_file)
    config = NgramConfig(
        order=flags.order,
        prune=flags.prune or [0],
        vocabulary=flags.limit_vocab_file,
        fallback=_three_discounts(flags.discount_fallback or list(FALLBACK)),
        least_outcomes=flags.vocab_pad,
        uniform=flags.interpolate_unigrams,
    )
    budget = Budget(flags.memory)
    with budget.enforced():
        model = estimate(flags.text, config, budget, flags.skip_symbols)
        print(model.statistics(), file=sys.stderr)
        if flags.renumber:
            model = model.renumbered(budget)
        if flags.collapse_values:
            model = model.collapsed(budget)
        header = _header(flags.text, model.tokens) if flags.verbose_header else b""
        to_arpa(model.words, model.table, flags.arpa, thread_count(None), header)


def _three_discounts(given: list[float]) -> list[float]:
    if len(given) > 3:
        raise InputError("--discount_fallback takes at most three: for counts of 1, 2 and more")
    discounts = given + given[-1:] * (3 - len(given))
    for count, discount in enumerate(discounts, 1):
        check_number(f"the discount for a count of {count}", discount, 0, count)
    return discounts


def _header(text: str, tokens: int) -> bytes:
    source = "stdin" if text == "-" else shown(locate(text).resolve())
    facts = f"Input file: {source}", f"Token count: {tokens}", "Smoothing: Modified Kneser-Ney"
    return "".join(f"# {fact}\n" for fact in facts).encode(errors="surrogateescape")


def build_binary(*arguments: str) -> None:
    """Turn an ARPA file into a probing file or a trie, as KenLM's build_binary does."""
    parser = kenlm_flags.build_binary()
    flags = parser.as_getopt(arguments)
    *structure, source, output = flags.files if len(flags.files) > 1 else (*flags.files, "")
    if not structure and source in ("probing", "trie") and not locate(source).exists():
        structure, source, output = [source], output, ""
    if structure not in ([], ["probing"], ["trie"]):
        parser.error(f"expected [probing|trie] INPUT [OUTPUT], got {' '.join(flags.files)}")
    layout = _trie_layout(flags)
    if output and structure != ["trie"]:
        if layout.code_bits:
            parser.error("only a trie can be quantised, so put the word trie before the files")
        if layout.array_bits is not None:
            warn("-a applies only to a trie, and has no effect")
    if not 1 < flags.spread <= 1000:
        parser.error(f"-p must be above 1, and at most 1000; got {flags.spread:g}")
    if not flags.unknown <= 0:
        parser.error(f"-u is a log10 probability, so at most 0; got {flags.unknown:g}")

    from gramlet.engine.budget import Budget
    from gramlet.engine.threads import thread_count
    from gramlet.formats.arpa import ArpaFile
    from gramlet.formats.detect import read_model_file
    from gramlet.formats.kenlm_writer import FileOptions
    from gramlet.models.language.ngram.exporting import to_probing, to_trie
    from gramlet.models.language.ngram.importing import from_arpa
    from gramlet.models.language.tokens import MARKERS, UNKNOWN

    if output:
        check_destination(output, source)
    if not isinstance(file := read_model_file(source), ArpaFile):
        raise InputError(f"{source} is not an ARPA file; gramlet convert takes other models")
    if len(file.counts) == 1:
        raise InputError(f"{source} has order 1, which KenLM's format cannot hold")
    if not output:
        print(_size_estimates(file.counts, flags.spread, layout), file=sys.stderr)
        return
    if layout.code_bits and layout.code_bits[1] == 1 and len(file.counts) > 2:
        parser.error("back-offs need at least 2 bits, since two codes stand for zero; give -b 2")
    options = FileOptions(flags.spread, not flags.unlisted)
    file = replace(file, ceiling=inf) if flags.positive else file
    budget, threads = Budget(), thread_count(None)
    with budget.enforced():
        words, table = from_arpa(file, budget, threads, MARKERS[:1], flags.unknown)
        if not flags.unmarked and words.ids(MARKERS).min() < 0:
            raise InputError(f"{source} lacks <s> or </s>; give -s to score them as <unk>")
        if len(words) > file.counts[0]:  # KenLM keeps an <unk> that it had to add in its states.
            table.backoffs[UNKNOWN] = 0.0
        if structure == ["trie"]:
            to_trie(words, table, output, layout, options, budget, threads)
        else:
            to_probing(words.texts, table, output, options, budget, threads)
    print("SUCCESS", file=sys.stderr)


def _trie_layout(flags: Namespace) -> "TrieLayout":
    from gramlet.formats.kenlm import MOST_CODE_BITS, TrieLayout

    check_number("-q", flags.prob_bits, 1, MOST_CODE_BITS, whole=True)
    check_number("-b", flags.backoff_bits, 1, MOST_CODE_BITS, whole=True)
    check_number("-a", flags.array_bits, 0, 255, whole=True)
    if flags.backoff_bits and not flags.prob_bits:
        raise InputError("-b quantises back-offs only beside probabilities; give -q too")
    code_bits = flags.prob_bits, flags.backoff_bits or flags.prob_bits
    return TrieLayout(code_bits if flags.prob_bits else None, flags.array_bits)


def _size_estimates(counts: list[int], spread: float, given: "TrieLayout") -> str:
    """Return KenLM's table of the size of each structure, in which it has defaults for flags."""
    from gramlet.formats.kenlm import TrieLayout, lay_out
    from gramlet.formats.kenlm_writer import probing_bytes

    codes, array = given.code_bits or (8, 8), 22 if given.array_bits is None else given.array_bits
    quantized, pointers = "-q {} -b {}".format(*codes), "array pointer compression"
    tries = {
        "without quantization": TrieLayout(),
        f"assuming {quantized} quantization ": TrieLayout(codes),
        f"assuming -a {array} {pointers}": TrieLayout(None, array),
        f"assuming -a {array} {quantized} {pointers} and quantization": TrieLayout(codes, array),
    }
    rows = [
        ("probing", probing_bytes(counts, spread), f"assuming -p {spread:g}"),
        ("probing", probing_bytes(counts, spread, True), f"assuming -r models -p {spread:g}"),
        *(
            ("trie", 8 + 8 * counts[0] + lay_out(counts, each)[1], how)
            for how, each in tries.items()
        ),
    ]
    sizes = [size for _, size, _ in rows]
    power = sum(min(sizes) >= 10 * 1024**power for power in (1, 2, 3))
    width = max(2, ceil(log10(max(sizes) / 1024**power)))
    lines = [f"{kind:8}{size // 1024**power:{width}} {how}" for kind, size, how in rows]
    unit = f"{' kMG'[power]}B".rjust(width)
    return "\n".join(["Memory estimate for binary LM:", f"type    {unit}", *lines])


def query(*arguments: str) -> None:
    """Score standard input, as KenLM's query does."""
    flags = kenlm_flags.query().as_getopt(arguments)

    from gramlet.emulation.kenlm.query import raw_lines, report
    from gramlet.engine.threads import thread_count

    mmap = {"lazy": True, "read": False, "parallel": False}.get(flags.loading)
    model = gramlet.load(flags.model, mmap=mmap)
    if not isinstance(model, gramlet.NgramModel):
        raise InputError(f"{flags.model} is not an n-gram model")
    for text in report(
        model.parameters,
        raw_lines("-"),
        {level for given in flags.levels or "2" for level in kenlm_flags.LEVELS[given]},
        markers=not flags.unmarked,
        populate=flags.loading != "lazy",
        threads=1 if flags.unbuffered or sys.stdin.isatty() else thread_count(None),
    ):
        write(text)
