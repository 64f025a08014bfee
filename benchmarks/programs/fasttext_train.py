"""Usage: FUNCTION INPUT OUTPUT OPTIONS_AS_JSON. Train with fastText, or quantise, and save."""

import json
import sys

import fasttext

function, source, output, options = sys.argv[1:]
if function == "quantize":
    model = fasttext.load_model(source)
    model.quantize(verbose=1, **json.loads(options))  # 0 would mean "as before".
else:
    model = getattr(fasttext, function)(source, verbose=0, **json.loads(options))
model.save_model(output)
