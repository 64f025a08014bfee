"""Commands that train graph embeddings, and show the triples that training would read."""

from typing import Annotated

import gramlet
from gramlet.cli.options import Json, Output, require_files
from gramlet.cli.output import check_destination, save, shown, write, write_epoch
from gramlet.cli.signatures import Option
from gramlet.models.graph.settings import GraphSettings
from gramlet.sources.settings import TripleSettings


def graph(
    *files: str,
    output: Output,
    json: Json = False,
    settings: Annotated[GraphSettings, Option(group="Model")],
) -> None:
    """Train embeddings of a knowledge base's entities and relations.

    Args:
        files: A head, a relation and a tail to each line or row; or parsed text in CoNLL-U.

    Example:
        gramlet train graph facts.tsv -o graph.gramlet
    """
    require_files(files)
    check_destination(output, *files)
    on_epoch = None if json else write_epoch
    model = gramlet.GraphEmbedding.train(files, on_epoch=on_epoch, for_file=output, **settings)
    save(model, output, json)


def triples(*files: str, reading: TripleSettings) -> None:
    """Print the subject, verb and object of each clause in parsed text, separated by tabs.

    Args:
        files: CoNLL-U, or any other file that `train graph` reads. Default: standard input.

    Example:
        gramlet triples treebank.conllu > clauses.tsv
    """
    from gramlet.sources.triples import read_triples

    for batch in read_triples(files or "-", reading):
        rows = zip(batch.heads, batch.relations, batch.tails, strict=True)
        write("".join("\t".join(map(shown, row)) + "\n" for row in rows))
