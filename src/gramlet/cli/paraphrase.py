"""The command that trains paraphrase embeddings."""

from typing import Annotated

import gramlet
from gramlet.cli.options import Json, Output, require_files
from gramlet.cli.output import check_destination, save, write_epoch
from gramlet.cli.signatures import Option
from gramlet.models.sentences.settings import ParaphraseSettings


def paraphrase(
    *files: str,
    output: Output,
    valid: str | None = None,
    json: Json = False,
    settings: Annotated[ParaphraseSettings, Option(group="Model")],
) -> None:
    """Train vectors for words and sentences, from pairs that mean the same.

    Args:
        files: Pairs of texts: a table, PPDB's ||| lines, or lines of a word and its paraphrases.
        valid: Other pairs, perhaps with scores, to judge the model on four times an epoch. The
            best is kept.

    Example:
        gramlet train paraphrase pairs.tsv -o paraphrase.gramlet
    """
    require_files(files)
    others = valid, settings.get("pretrained"), settings.get("user_dictionary")
    check_destination(output, *files, *others)
    on_epoch = None if json else write_epoch
    model = gramlet.Charagram.train(
        files, valid=valid, on_epoch=on_epoch, for_file=output, **settings
    )
    save(model, output, json)
