"""The command that distils a sentence transformer."""

from typing import Annotated

import gramlet
from gramlet.cli.options import Json
from gramlet.cli.output import check_destination, save, write
from gramlet.cli.signatures import Option
from gramlet.formats.suffixes import names_folder
from gramlet.models.static.distillation.settings import DistillSettings

_Output = Annotated[
    str,
    Option("The model to write: .gramlet, or a folder/ in model2vec's layout.", short="-o"),
]


def distill(
    teacher: str,
    /,
    *files: str,
    output: _Output,
    json: Json = False,
    settings: Annotated[DistillSettings, Option(group="Model")],
) -> None:
    """Make a small, fast static embedding that imitates a sentence transformer.

    Args:
        teacher: A sentence transformer's name on the hub, or its folder. Or a .npy file of your own
            vectors, with a row for each text of the files.
        files: Text like that which the model will meet, in any language. It may be left out.

    Example:
        gramlet distill sentence-transformers/all-MiniLM-L6-v2 corpus.txt -o static.gramlet
    """
    gramlet.StaticEmbedding.check_output(output)
    if not names_folder(output):
        check_destination(output, teacher, *files, settings.get("tokenizer"))
    model = gramlet.distill(teacher, files or None, **settings)
    save(model, output, json)
    figures = model.history[0]
    if not json and figures["held_out"]:
        write(
            f"learnt from {figures['texts']:,} texts; on {figures['held_out']:,} others, it agrees "
            f"with the teacher: spearman {figures['valid_spearman']:.4f}, "
            f"neighbours {figures['valid_neighbours']:.4f}\n"
        )
