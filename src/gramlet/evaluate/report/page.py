"""Filling in the page."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Unpack

from gramlet.errors import InputError, import_extra
from gramlet.evaluate.report.charts import histories, reduction_charts
from gramlet.evaluate.report.neighbourhoods import neighbourhoods
from gramlet.evaluate.report.running import Tested
from gramlet.evaluate.report.tables import tables
from gramlet.evaluate.settings import ReportSettings
from gramlet.formats.cache import local_copy
from gramlet.formats.files import check_writable, replacing
from gramlet.models.base import load
from gramlet.paths import FilePath
from gramlet.protocols import Describes, has
from gramlet.settings import resolve, takes_settings
from gramlet.sources.settings import InputConfig
from gramlet.sources.unlabelled import as_words


@takes_settings
def report(
    models: Mapping[str, object] | Iterable[FilePath] | FilePath,
    output: FilePath,
    **settings: Unpack[ReportSettings],
) -> None:
    """Write an HTML page that compares models, and that needs no other file.

    Models are compared on the items that they all cover, and one is named the best only if its
    lead is more than noise.

    The page has no script. It shows the comparison, each model's training, the probes under fewer
    bits and dimensions, the neighbours of `words`, a classifier's confusions among its 24 most
    confused labels, and whatever was left out, with the reason. It takes no task's options.

    A classifier or a graph gets the files that have its labels or entities. Where a classifier's
    test has a training file beside it, each model that embeds learns the labels from that file, as
    in `sentiment`. Probes are drawn from the words that all the models know. In sentence
    completion, each model uses the first that it has of `language-model`, `skipgram` and
    `similarity`.

    A model is best only if its lead over each other is above zero in 97.5% of 1,000 shared
    resamples, and they differ on at least ten items. Otherwise those at the top are level. This is
    a paired test, so a lead can be clear where two intervals overlap. It is too sure of itself on
    analogies and geometric means. These models are not compared; they show their own figure, and
    take no items from the others:

    - One that covers too little. The two widest set the test, if they share 100 items or a quarter
      of the widest's. Any other must leave a quarter of what those two share.
    - A classifier or regressor that was trained on a tenth of the test, or more.
    - A language model that splits the text differently or lacks other words, and a tagger of other
      tags.
    - One that answers analogies from the file's own words, beside one that has a vocabulary.

    A word with no vector of its own is marked unknown, and any neighbours that subwords guess for
    it are folded away. A static embedding knows the words that are one of its pieces. Any other
    model with no vocabulary is searched over another model's words, or else those of the similarity
    tests, or else `words`.

    Args:
        models: Model files, or a dict from names to models.
        output: The page to write.

    Example:
        >>> model = gramlet.Classifier.train(gramlet.sample.TRAIN)
        >>> gramlet.report({"tickets": model}, "report.html", data=gramlet.sample.TEST.parent)
    """
    jinja, reading = import_extra("jinja2", "eval"), resolve(InputConfig, settings)
    data, words, encoding = (
        settings.get("data"),
        as_words(settings.get("words", ())),
        reading.encoding,
    )
    import_extra("sklearn", "eval")
    if data is None:
        reading.refuse("encoding", source="a report with no data")
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output}: a report's name must end in .html")
    check_writable(output)
    named = dict(models) if isinstance(models, Mapping) else _loaded(models)
    if not named:
        raise InputError("name at least one model")

    tested = Tested(named, encoding)
    if data is not None:
        tested.run(local_copy(data, folders=True))
    if not (places := neighbourhoods(named, words, tested.word_pairs, encoding)) and words:
        raise InputError("none of these models has neighbours to show; leave out the words")
    curves, finals = histories(named)
    environment = jinja.Environment(
        loader=jinja.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    text = environment.get_template("page.html").render(
        models={name: model if has(model, Describes) else None for name, model in named.items()},
        tables=list(tables(tested.items, list(named))),
        curves=curves,
        finals=finals,
        reductions=list(reduction_charts(tested.reductions, list(named))),
        neighbourhoods=places,
        matrices=tested.matrices,
        left_out=tested.left_out,
    )
    with replacing(output) as draft:
        draft.write_text(text, "utf-8", errors="backslashreplace")


def _loaded(given: Iterable[FilePath] | FilePath) -> dict[str, object]:
    """Return the models under their files' names, or their paths if two names are the same."""
    paths = [given] if isinstance(given, str | os.PathLike) else list(given)
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise TypeError("report takes files, or a dict from names to models")
    distinct = len({Path(path).name for path in paths}) == len(paths)
    return {Path(path).name if distinct else os.fspath(path): load(path) for path in paths}
