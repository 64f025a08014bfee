"""Time gramlet beside its peers, and check each target."""

import sys

from benchmarks.results import main
from benchmarks.speed import (
    annotate,
    classifier,
    cluster,
    counts,
    cross_validation,
    evaluation,
    fasttext_layer,
    graph,
    growth,
    kenlm,
    ngram,
    paraphrase,
    prediction,
    regressor,
    selecting,
    serving,
    shapes,
    start_up,
    vectors,
)
from gramlet.engine.machine_code import is_installed

if not is_installed():
    sys.exit("A source tree starts more slowly than a user's install. Run `make benchmarks`.")
main(
    __doc__,
    {
        "defaults": classifier.defaults,
        "preset": classifier.preset,
        "compress": classifier.compress,
        "cross-validate": cross_validation.five_folds,
        "suspects": cross_validation.suspects,
        "regressor": regressor.against_others,
        "predict": prediction.predict,
        "start-up": start_up.from_a_clone,
        "serve": serving.single_predictions,
        "words": vectors.words,
        "words-small": vectors.words_small,
        "forest": counts.forest,
        "factorising": counts.factorising,
        "documents": vectors.documents,
        "vector-tools": vectors.tools,
        "classifier-shapes": shapes.classifiers,
        "command-shapes": shapes.commands,
        "vector-shapes": shapes.vectors,
        "growth": growth.tenfold,
        "evaluation": evaluation.suite,
        "graph": graph.against_pykeen,
        "paraphrase-quality": paraphrase.quality,
        "paraphrase-training": paraphrase.training,
        "paraphrase-embedding": paraphrase.embedding,
        "ngram": ngram.language_models,
        "kenlm": kenlm.stand_ins,
        "fasttext-classifiers": fasttext_layer.classifiers,
        "fasttext-quantize": fasttext_layer.quantize,
        "fasttext-vectors": fasttext_layer.vectors,
        "fasttext-predict": fasttext_layer.predicting,
        "annotate": annotate.cleaning,
        "datatrove": annotate.filtering,
        "s3": annotate.object_store,
        "keep-top": selecting.keep_top,
        "ccnet": annotate.ccnet,
        "ray-annotate": cluster.annotating,
        "ray-training": cluster.training,
    },
)
