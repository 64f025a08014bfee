"""The command that trains a language model."""

from typing import Annotated, Literal, get_args

import gramlet
from gramlet.cli.cluster import NO_RAY, Ray
from gramlet.cli.options import Json, LanguageOutput, require_files
from gramlet.cli.output import check_destination, save, write_epoch
from gramlet.cli.signatures import Option
from gramlet.errors import refuse
from gramlet.models.language.neural.settings import NetworkSettings, NeuralSettings
from gramlet.models.language.ngram.settings import CountingSettings, NgramSettings
from gramlet.models.language.settings import LanguageSettings, NeuralMethod, SmoothingMethod
from gramlet.settings import checked

_MODEL = Option(group="Model")
_NEURAL = Option(group="Neural methods (these need the neural extra)")


def lm(
    *files: str,
    output: LanguageOutput,
    valid: str | None = None,
    json: Json = False,
    method: Annotated[Literal[SmoothingMethod, NeuralMethod], _MODEL] = "modified-kneser-ney",
    settings: Annotated[LanguageSettings, _MODEL],
    counting: Annotated[CountingSettings, _MODEL],
    network: Annotated[NetworkSettings, _NEURAL],
    cluster: Ray = NO_RAY,
) -> None:
    """Train a language model, of n-grams or neural.

    Args:
        files: Text, a sentence or a document to a line or row.
        valid: Held-out text on which to tune the discounts or alpha, or pick the best epoch.
        method: How to smooth n-grams, or which network to train.

    Example:
        gramlet train lm corpus.txt -o lm.gramlet --order 3
        gramlet train lm tickets.csv -o domain.gramlet --order 3 --text-column text
    """
    require_files(files)
    given = {"method": method, **settings, **counting, **network}
    inputs = (
        str(given[name]) for name in given.keys() & {"vocabulary", "user_dictionary", "pretrained"}
    )
    check_destination(output, *files, valid, *inputs)
    model: gramlet.LanguageModel
    if method in get_args(NeuralMethod):
        refuse(
            [*counting, *(name for name, value in vars(cluster).items() if value)],
            f"the method {method}",
        )
        on_epoch = None if json else write_epoch
        model = gramlet.NeuralLanguageModel.train(
            files, valid=valid, on_epoch=on_epoch, for_file=output, **checked(NeuralSettings, given)
        )
    else:
        refuse(network, f"the method {method}")
        with cluster.joined() as ray:
            model = gramlet.NgramModel.train(
                files, valid=valid, for_file=output, ray=ray, **checked(NgramSettings, given)
            )
    save(model, output, json)
