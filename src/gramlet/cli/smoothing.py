"""The command that compares smoothing methods."""

from typing import Literal

from gramlet.cli.figures import as_text
from gramlet.cli.options import Json, Threads
from gramlet.cli.output import check_destination, write_json, write_table
from gramlet.sources.settings import InputSettings
from gramlet.text.settings import TokenizerName


def compare_smoothing(
    corpus: str,
    /,
    *,
    protocol: Literal["held-out", "nakatani"] = "held-out",
    test_ratio: float = 0.1,
    seed: int = 0,
    tokenizer: TokenizerName | None = None,
    plot: str | None = None,
    json: Json = False,
    threads: Threads = None,
    reading: InputSettings,
) -> None:
    """Print the perplexity of every smoothing method at orders 1 to 3.

    A tenth of the documents that are not tested on is set aside for tuning. The protocol nakatani
    has instead whitespace tokens, no markers, raw counts at every order, a vocabulary that includes
    the test documents, and tuning on those. Its methods are additive, and absolute discounting with
    a heuristic, tuned or modified discount. It does not fold case, so lower-case the corpus to
    match the published table.

    Args:
        corpus: A document to a line or row.
        protocol: held-out tunes on documents set aside. nakatani follows Nakatani (2012).
        test_ratio: The share of documents to test on.
        seed: Picks those documents.
        tokenizer: Default: unicode, or whitespace for nakatani.
        plot: Also draw the table in this .png, .svg or .pdf file.

    Example:
        gramlet compare-smoothing corpus.txt
    """
    from gramlet.evaluate import smoothing

    if plot:
        check_destination(plot, corpus)
        smoothing.check_plot(plot)
    results = smoothing.compare_smoothing(
        corpus,
        protocol=protocol,
        test_ratio=test_ratio,
        seed=seed,
        tokenizer=tokenizer,
        threads=threads,
        **reading,
    )
    if json:
        write_json([result._asdict() for result in results])
    else:
        rows = [(*row[:2], as_text(row.parameter), f"{row.perplexity:.3f}") for row in results]
        write_table([smoothing.SmoothingResult._fields, *rows])
    if plot:
        smoothing.plot(results, plot)
