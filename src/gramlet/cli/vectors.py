"""Commands that train word vectors, phrases and document vectors."""

from typing import Annotated

import gramlet
from gramlet.cli.cluster import NO_RAY, Ray
from gramlet.cli.options import Json, NoSubwords, Output, require_files, subwords_as_flagged
from gramlet.cli.output import check_destination, save, shown, write, write_epoch
from gramlet.cli.signatures import Option
from gramlet.models.documents.settings import DocumentSettings
from gramlet.models.words.settings import PhraseSettings, WordSettings

_MODEL = Option(group="Model")


def words(
    *files: str,
    output: Output,
    vocabulary: str | None = None,
    start_from: str | None = None,
    json: Json = False,
    settings: Annotated[WordSettings, _MODEL],
    no_subwords: NoSubwords = False,
    cluster: Ray = NO_RAY,
) -> None:
    """Train word vectors. The output may also be .bin, .vec, .w2v or .glove.

    Args:
        files: Text, a sentence or paragraph to a line or row.
        vocabulary: A file of the words to train, one to a line, in place of --min-count.
        start_from: Word vectors to train further. The files may bring new words.

    Example:
        gramlet train words corpus.txt -o words.gramlet
    """
    require_files(files)
    checkpoint = settings.get("checkpoint")
    check_destination(output, *files, settings.get("user_dictionary"), checkpoint, vocabulary)
    if checkpoint:
        check_destination(str(checkpoint), *files, start_from)
    with cluster.joined() as ray:
        model = gramlet.WordVectors.train(
            files,
            vocabulary=_words_in(vocabulary),
            start_from=gramlet.load(start_from) if start_from else None,
            on_epoch=None if json else write_epoch,
            for_file=output,
            ray=ray,
            **subwords_as_flagged(settings, no_subwords),
        )
    save(model, output, json)


def documents(
    *files: str,
    output: Output,
    id_column: str | None = None,
    id_separator: str | None = None,
    vocabulary: str | None = None,
    start_from: str | None = None,
    json: Json = False,
    settings: Annotated[DocumentSettings, _MODEL],
) -> None:
    """Train paragraph vectors.

    Args:
        files: Documents, one to a line or row.
        id_column: The column that names each document. Default: they are numbered from 0.
        id_separator: What stands between several ids in one cell.
        vocabulary: A file of the words to use, one to a line, in place of --min-count.
        start_from: Document vectors to train further, with new documents.

    Example:
        gramlet train documents corpus.txt -o documents.gramlet
    """
    require_files(files)
    check_destination(output, *files, settings.get("user_dictionary"), vocabulary)
    model = gramlet.DocumentVectors.train(
        files,
        id_column=id_column,
        id_separator=id_separator,
        vocabulary=_words_in(vocabulary),
        start_from=gramlet.load(start_from) if start_from else None,
        on_epoch=None if json else write_epoch,
        for_file=output,
        **settings,
    )
    save(model, output, json)


def _words_in(path: str | None) -> list[str] | None:
    from gramlet.sources.streams import line_blocks

    if path is None:
        return None
    lines = b"".join(block for _, block in line_blocks(path, None)).splitlines()
    return [word.decode(errors="surrogateescape") for line in lines if (word := line.strip())]


def phrases(
    *files: str,
    output: Annotated[str | None, Option(short="-o")] = None,
    scores: bool = False,
    settings: Annotated[PhraseSettings, _MODEL],
) -> None:
    """Find phrases, and print the text with them joined, as in new_york.

    Args:
        files: Text. Default: standard input.
        output: A file to write instead.
        scores: Give the phrases and their scores, and not the text.

    Example:
        gramlet phrases corpus.txt -o joined.txt
    """
    from gramlet.formats.files import replacing
    from gramlet.models.words.phrases import Phrases, train_and_join
    from gramlet.text.phrase_learning import corpus_lines

    if output:
        check_destination(output, *files, settings.get("user_dictionary"))
    found, corpus = train_and_join(files or "-", settings)
    listed = (f"{shown(name)}\t{score:.1f}\n" for name, score in Phrases(found).scores.items())
    blocks = ["".join(listed).encode()] if scores else corpus_lines(corpus)
    if not output:
        for block in blocks:
            write(bytes(block))
        return
    with replacing(output) as draft, draft.open("r+b") as file:
        file.writelines(blocks)
