"""torch|onnx|MODEL DATA THREADS: microseconds a sentence, both ways, and their Spearman."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

NAME = "sentence-transformers/all-MiniLM-L6-v2"

who, data, threads = sys.argv[1], json.loads(Path(sys.argv[2]).read_text()), int(sys.argv[3])


def in_pytorch():
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(threads)
    return SentenceTransformer(NAME, device="cpu").encode


def in_onnx():
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    session = onnxruntime.InferenceSession(path, options)
    tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json"))
    tokenizer.enable_padding()

    def embed(texts):
        vectors, order = np.empty((len(texts), 384)), np.argsort(list(map(len, texts)))
        for start in range(0, len(texts), 32):
            chosen = order[start : start + 32]
            ids = np.array(
                [each.ids for each in tokenizer.encode_batch([texts[i] for i in chosen])]
            )
            mask = np.sign(ids)
            feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            vectors[chosen] = np.einsum("stw,st->sw", session.run(None, feed)[0], mask.astype("f"))
        return vectors

    return embed


def in_gramlet():
    import gramlet

    model = gramlet.load(who)
    return lambda texts: model.embed(texts, threads=threads)


embed, texts = {"torch": in_pytorch, "onnx": in_onnx}.get(who, in_gramlet)(), data["texts"]
embed(texts[::30])
began, passes = time.perf_counter(), 0
while time.perf_counter() < began + 1:
    vectors, passes = embed(texts), passes + 1
middle = time.perf_counter()
for text in (few := texts[::15]):
    embed([text])
times = {
    "in a batch": 1e6 * (middle - began) / (passes * len(texts)),
    "one at a time": 1e6 * (time.perf_counter() - middle) / len(few),
}
lefts, rights = np.split(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), 2)
spearman = spearmanr((lefts * rights).sum(axis=1), data["scores"])[0]
print(json.dumps(times | {"spearman": spearman}))
