"""Usage: MODEL TEST. Print fastText's own P@1."""

import sys

import fasttext

print(fasttext.load_model(sys.argv[1]).test(sys.argv[2])[1])
