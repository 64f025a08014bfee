"""`gramlet fasttext`: reading fastText's command line."""

import sys
from typing import Any

from gramlet.cli.output import write
from gramlet.errors import InputError, warn

_SCORING = "MODEL FILE [K] [THRESHOLD]"
_COMMANDS = {
    "supervised": ("FLAGS", "Train a classifier: OUTPUT.bin and OUTPUT.vec."),
    "skipgram": ("FLAGS", "Train word vectors by skip-gram, as the same files."),
    "cbow": ("FLAGS", "Train word vectors by CBOW."),
    "quantize": ("FLAGS", "Make the classifier OUTPUT.bin smaller, as OUTPUT.ftz."),
    "test": (_SCORING, "Print precision and recall."),
    "test-label": (_SCORING, "Print them for each label too."),
    "predict": (_SCORING, "Print each line's likeliest labels."),
    "predict-prob": (_SCORING, "Print them with their probabilities."),
    "print-word-vectors": ("MODEL", "Print the vector of each word of standard input."),
    "print-sentence-vectors": ("MODEL", "Print the vector of each line of standard input."),
    "print-ngrams": ("MODEL WORD", "Print the rows of a word and of its n-grams."),
    "nn": ("MODEL [K]", "Print the neighbours of each word of standard input."),
    "analogies": ("MODEL [K]", "Print those of A - B + C for each three words."),
    "dump": ("MODEL args|dict|input|output", "Print a part of a model."),
}
_FLAGS = {
    "input": "the text to train on",
    "output": "the files to write, without their extension",
    "verbose": "0 for no summary on standard error",
    "minCount": "how often a word must occur",
    "minCountLabel": "how often a label must occur",
    "wordNgrams": "the longest run of words that is a feature",
    "bucket": "how many buckets n-grams are hashed into",
    "minn": "the shortest character n-gram",
    "maxn": "the longest; 0 for none",
    "t": "words commoner than this share are often passed over",
    "label": "what marks a word as a label",
    "lr": "the learning rate",
    "lrUpdateRate": "only recorded: the rate falls at every step",
    "dim": "the length of a vector",
    "ws": "the most words on each side that are context",
    "epoch": "passes over the text",
    "neg": "negatives drawn for each target",
    "loss": "ns, hs, softmax or one-vs-all",
    "thread": "threads, up to the number of cores",
    "pretrainedVectors": "a file of word vectors to start from",
    "saveOutput": "write the output matrix too, as OUTPUT.output",
    "seed": "seeds the random numbers",
    "autotune-validation": "search for the flags that do best on this file",
    "autotune-metric": "f1, precisionAtRecall:PERCENT or recallAtPrecision:PERCENT; add any :LABEL",
    "autotune-predictions": "labels to give each line of that file",
    "autotune-duration": "seconds to search for",
    "autotune-modelsize": "quantise to this size, such as 2M, and write OUTPUT.ftz",
    "cutoff": "how many words and n-grams quantize keeps; 0 for all",
    "retrain": "train those again",
    "qnorm": "code each row's length apart",
    "qout": "quantise the output matrix too",
    "dsub": "how many numbers share one byte",
}
_RENAMED = {
    "autotune-validation": "autotuneValidationFile",
    "autotune-metric": "autotuneMetric",
    "autotune-predictions": "autotunePredictions",
    "autotune-duration": "autotuneDuration",
    "autotune-modelsize": "autotuneModelSize",
}
_ONLY_QUANTIZING = {"cutoff", "retrain", "qnorm", "qout"}
_ALSO_QUANTIZING = {"input", "output", "dsub", "epoch", "lr", "thread", "verbose", "seed"}
_QUANTIZING = _ONLY_QUANTIZING | _ALSO_QUANTIZING


def fasttext(*arguments: str) -> None:
    """Run one of fastText's commands, with its flags and its output."""
    name, *words = arguments or ("",)
    if name not in _COMMANDS:
        lines = (f"  {f'{each} {takes}':39}{does}\n" for each, (takes, does) in _COMMANDS.items())
        usage = f"usage: gramlet fasttext COMMAND\n\n{''.join(lines)}\nFILE may be -.\n"
        usage += "\nExample:\n  gramlet fasttext supervised -input train.txt -output model\n"
        _help(usage, name, f"there is no command {name!r}" if name else "name a command")
        return
    takes, does = _COMMANDS[name]
    usage = f"usage: gramlet fasttext {name} {takes}\n\n{does}\n"
    if takes == "FLAGS":
        _run_with_flags(name, words, usage)
    else:
        _run_with_values(name, words, usage, takes)


def _help(usage: str, word: str, fault: str) -> None:
    if word == "--help":
        return write(usage)
    print(usage, file=sys.stderr)
    if word == "-h":
        sys.exit(1)  # as fastText does
    raise InputError(fault)


def _run_with_values(name: str, words: list[str], usage: str, takes: str) -> None:
    places, first = takes.split(), words[0] if words else ""
    fewest = len(places) - takes.count("[")
    if first in ("-h", "--help") or not fewest <= len(words) <= len(places):
        _help(usage, first, f"{name} takes {takes}")
        return

    from gramlet.cli import fasttext_commands

    kinds = {"[K]": int, "[THRESHOLD]": float}
    values = (
        _parsed(place.strip("[]"), word, kinds.get(place, str))
        for place, word in zip(places, words, strict=False)
    )
    getattr(fasttext_commands, name.replace("-", "_"))(*values)


def _run_with_flags(name: str, words: list[str], usage: str) -> None:
    import numpy as np

    from gramlet.cli import fasttext_commands
    from gramlet.emulation.fasttext.arguments import Args

    model = "skipgram" if name == "quantize" else name
    args = Args.of(model=model)
    defaults = {flag: getattr(args, _RENAMED.get(flag, flag)) for flag in _FLAGS}
    defaults["loss"] = args.loss.name
    used = _QUANTIZING if name == "quantize" else _FLAGS.keys() - _ONLY_QUANTIZING
    usage += "\n" + "".join(_flag_help(flag, defaults[flag]) for flag in _FLAGS if flag in used)

    flags: dict[str, Any] = {}
    for word in (rest := iter(words)):
        if word in ("-h", "--help"):
            _help(usage, word, "")
            return
        if not word.startswith("-") or (flag := word[1:]) not in _FLAGS:
            raise InputError(f"Unknown argument: {word}; see gramlet fasttext {name} --help")
        if (kind := type(defaults[flag])) is bool:
            flags[flag] = True
        elif (value := next(rest, None)) is None:
            raise InputError(f"{word} is missing an argument")
        else:
            flags[flag] = _parsed(word, value, kind)
    if not (flags.get("input") and flags.get("output")):
        _help(usage, "", "Empty input or output path; give -input and -output")
    if unused := " ".join(f"-{flag}" for flag in flags if flag not in used):
        warn("%s has no use for %s", name, unused)

    given = {_RENAMED.get(flag, flag): value for flag, value in flags.items()}
    given |= {field: float(np.float32(given[field])) for field in given.keys() & {"lr", "t"}}
    if given.get("loss") == "one-vs-all":
        given["loss"] = "ova"
    args = Args.of(model=model, **given)
    if name == "quantize":
        fasttext_commands.quantize(args)
    else:
        fasttext_commands.train(args, given)


def _flag_help(flag: str, default: Any) -> str:
    shown = "" if default == "" or default is False else f" [{default}]"
    return f"  -{flag:22}{_FLAGS[flag]}{shown}\n"


def _parsed(name: str, word: str, kind: type) -> Any:
    try:
        return kind(word)
    except ValueError:
        noun = "a whole number" if kind is int else "a number"
        raise InputError(f"{name} must be {noun}, got {word!r}") from None
