"""Usage: PART VALID TRAIN TEST OPTIONS_AS_JSON. Print the P@1 of what fastText's autotune finds.

It searches on PART and VALID. The settings that it picks are then trained on all of TRAIN.
"""

import contextlib
import json
import sys

import fasttext

SEARCHED = "epoch", "lr", "dim", "minCount", "wordNgrams", "minn", "maxn", "bucket"

part, valid, train, test, options = sys.argv[1:]
options = json.loads(options)
for seed in range(4):
    # Its last run can end in NaN, which loses the settings that it found. Then it searches again.
    with contextlib.suppress(RuntimeError):
        found = fasttext.train_supervised(
            part, autotuneValidationFile=valid, verbose=0, seed=seed, **options
        )
        break
else:
    sys.exit("every search of autotune diverged")
arguments = found.f.getArgs()
settings = {name: getattr(arguments, name) for name in SEARCHED} | {"loss": arguments.loss.name}
try:
    found = fasttext.train_supervised(train, verbose=0, thread=options["thread"], **settings)
except RuntimeError:  # Its training sometimes ends in NaN. The search's own model then stands.
    print("autotune's settings diverged on the whole file", file=sys.stderr)
print(found.test(test)[1])
