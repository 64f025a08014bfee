"""The command that trains a tagger."""

from typing import Annotated

import gramlet
from gramlet.cli.options import Json, Output, require_files
from gramlet.cli.output import check_destination, save, write_epoch
from gramlet.cli.signatures import Option
from gramlet.models.tagger.settings import TaggerSettings


def tagger(
    *files: str,
    output: Output,
    valid: str | None = None,
    json: Json = False,
    settings: Annotated[TaggerSettings, Option(group="Model")],
) -> None:
    """Train a part-of-speech tagger, which predict and evaluate then use. It needs PyTorch.

    Args:
        files: Tagged sentences in CoNLL-U.
        valid: Other sentences to judge each epoch on. The best is kept.

    Example:
        gramlet train tagger treebank.conllu -o tagger.gramlet
    """
    require_files(files)
    check_destination(output, *files, valid)
    on_epoch = None if json else write_epoch
    model = gramlet.Tagger.train(files, valid=valid, on_epoch=on_epoch, for_file=output, **settings)
    save(model, output, json)
