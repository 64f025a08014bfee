"""gramlet|torch BATCH THREADS FILE...: the microseconds that a pair takes, and the loss.

Both start from the same rows and take the same batches, which are ready beforehand.
"""

import json
import sys
import time

import numpy as np

from gramlet.engine.arrays import ragged_take
from gramlet.models.sentences.examples import paraphrases_in
from gramlet.models.sentences.settings import ParaphraseSettings, paraphrase_config
from gramlet.models.sentences.table_training import GramTrainer
from gramlet.sources.pairs import read_pairs
from gramlet.text.tokenizer import Tokenizer

WARM_UP_PAIRS, TIMED_PAIRS = 3000, 20_000

who, size, threads = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
examples = paraphrases_in(read_pairs(sys.argv[4:]), Tokenizer(), None)
given = ParaphraseSettings(preset="paper", batch_size=size, penalty=0, threads=threads)
settings = paraphrase_config(given, len(examples.pairs), of_words=False)
trainer = GramTrainer(examples, Tokenizer(), settings)
batches = trainer.shuffled()[: (WARM_UP_PAIRS + TIMED_PAIRS) // size]


def in_gramlet():
    """Return the function that learns from a list of batches, and the batches as it takes them."""
    return lambda part: trainer.learn(part, lambda _: None), batches


def in_pytorch():
    import torch

    torch.set_num_threads(threads)
    ids, offsets, table, *_ = trainer.state
    rows = torch.tensor(table[:, : settings.dim])  # The last is the bias, which every text lists.
    bag = torch.nn.EmbeddingBag.from_pretrained(
        rows, freeze=False, mode="sum", sparse=True, include_last_offset=True
    )
    optimizer = torch.optim.SparseAdam(bag.parameters(), lr=settings.learning_rate)

    def tensors(pairs):
        positions, starts = ragged_take(offsets, pairs.ravel())
        same = pairs.ravel()[:, None] == pairs.ravel()
        hidden = same | same[np.arange(pairs.size) ^ 1]
        return torch.tensor(ids[positions]).long(), torch.tensor(starts), torch.tensor(hidden)

    def step(grams, starts, hidden):
        units = torch.nn.functional.normalize(bag(grams, starts).tanh())
        positives = (units[::2] * units[1::2]).sum(dim=1).repeat_interleave(2)
        with torch.no_grad():
            closest = (units @ units.T).masked_fill_(hidden, -2).argmax(dim=1)
        negatives = (units * units.index_select(0, closest)).sum(dim=1)
        loss = 2 * torch.relu(settings.margin - positives + negatives).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return lambda part: np.mean([step(*batch) for batch in part]), list(map(tensors, batches))


learn, ready = {"gramlet": in_gramlet, "torch": in_pytorch}[who]()
first = WARM_UP_PAIRS // size
learn(ready[:first])
began = time.perf_counter()
loss = learn(ready[first:])
microseconds = 1e6 * (time.perf_counter() - began) / sum(map(len, batches[first:]))
print(json.dumps({"pair": microseconds, "loss": loss}))
