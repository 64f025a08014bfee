"""Collobert and Weston's model (2011), and Huang's (2012), which also looks at the document.

A network learns to score a window of real text above the same window with one word replaced. Unlike
the papers', it does not start at random: at first it scores a word by its likeness to the sum of
its context, so the vectors learn from the first step.

- `senna` sees 5 words on each side. With `corrupt="last"` (Turian et al. 2010) it sees the 4
  before.
- `global-context` sees the 9 words before. A second network sees the idf-weighted mean of the
  line's other words, estimated from 8 of them at each step. So give it a document or a paragraph on
  each line.

There are 2 to 10 epochs, by the size of the text, and the layers learn at a twentieth of the
vectors' rate. Negatives are drawn, and common words thinned out, as for skip-gram. `--negatives 1
--negative-power 0 --subsample 0` gives the papers' plain scheme.

`global-context` first trains one vector a word, for an extra half of `epochs`. It then sorts the
occurrences of each common word into `senses` (the paper has 10) by spherical k-means on the five
words to either side, and trains a vector for each. A word is common if it occurs 50 times for each
sense. Its own vector is the mean of its senses', weighted by their counts. Only an uncompressed
`.gramlet` file keeps the senses.
"""

from dataclasses import replace

import numpy as np

from gramlet.embedding.features import Features
from gramlet.embedding.window_training import OnEpoch, keeping_chances
from gramlet.embedding.word_parameters import WordParameters
from gramlet.engine.arrays import Ids
from gramlet.engine.threads import spans
from gramlet.models.words.ranking.senses import common_enough, joined, with_senses
from gramlet.models.words.ranking.text import FIRST_WORD, RowCorpus
from gramlet.models.words.settings import METHOD_DEFAULTS, WordConfig
from gramlet.networks import loop
from gramlet.networks.pytorch import Tensor, nn, on_threads, tensor, torch
from gramlet.text.corpus import Corpus

_FIRST_SPREAD = 0.01
_FIRST_SCORE = 5.0  # The length of the first weights from the hidden units to the score.
# A layer moves at every step and a word's row seldom, so at one rate the layers outrun the rows.
_LAYERS_SHARE = 0.05
_DOCUMENT_WORDS = 8
_LARGEST_BATCH = 1024
_FEWEST_BATCHES = 100


class _ScoringLayers(nn.Module):
    """One hidden layer over a context and a word, and a score."""

    def __init__(self, width: int, dim: int, units: int, activation: nn.Module) -> None:
        super().__init__()
        self.context, self.word = nn.Linear(width, units), nn.Linear(dim, units, bias=False)
        self.score = nn.Sequential(activation, nn.Linear(units, 1, bias=False))
        self._start_as_similarity(width // dim, dim, units)

    @torch.no_grad()
    def _start_as_similarity(self, places: int, dim: int, units: int) -> None:
        """Make the first score high where a word points the way of the sum of its context.

        From random layers, the vectors learn little until the layers have found some way to compare
        them. Here units come in pairs that look along one direction, one at the word plus the
        context and one at the word minus it. A bias of 1 puts both where the activation bends, so
        the second less the first is larger when the word and the context have the same sign.
        """
        directions = nn.init.orthogonal_(torch.empty(-(-units // 2), dim))
        directions = directions.repeat_interleave(2, 0)[:units]
        signs = 1 - 2 * (torch.arange(units) % 2)
        self.word.weight.copy_(directions)
        self.context.weight.copy_((signs[:, None] * directions).repeat(1, places) / places**0.5)
        self.context.bias.fill_(1)
        self.get_parameter("score.1.weight").copy_(-signs * _FIRST_SCORE / units**0.5)

    def forward(self, contexts: Tensor, right: Tensor, wrong: Tensor) -> Tensor:
        """Return by how much each right word `i` beats the wrong ones from `wrong[i]` on."""
        hidden, size, others = self.context(contexts), len(right), self.word(wrong)
        own = self.score(hidden + self.word(right))
        rivals = (others[start : start + size] for start in range(len(wrong) - size + 1))
        return torch.cat([own - self.score(hidden + each) for each in rivals], 1)


class _RankingNetwork(nn.Module):
    def __init__(self, rows: int, config: WordConfig) -> None:
        super().__init__()
        dim, units = config.dim, config.hidden_units
        self.table = nn.Embedding(rows, dim, sparse=True)
        nn.init.normal_(self.table.weight, std=_FIRST_SPREAD)
        width = dim * config.window * (2 if config.corrupt == "middle" else 1)
        alone = config.method == "senna"
        self.local = _ScoringLayers(width, dim, units, nn.Hardtanh() if alone else nn.Tanh())
        self.topical = None if alone else _ScoringLayers(dim, dim, units, nn.Tanh())

    def forward(self, windows: Ids, documents: Ids | None, right: Ids, wrong: Ids) -> Tensor:
        words = self.table(tensor(right)), self.table(tensor(wrong))
        leads = self.local(self.table(tensor(windows)).flatten(1), *words)
        if self.topical is not None and documents is not None:
            leads = leads + self.topical(self.table(tensor(documents)).mean(1), *words)
        return torch.relu(1 - leads).mean()


def fit(
    corpus: Corpus, features: Features, config: WordConfig, on_epoch: OnEpoch
) -> WordParameters:
    text, generator = RowCorpus.of(corpus, features.words), np.random.default_rng(config.seed)
    plan, how = _course(text, config, generator), (config.seed, config.threads)
    if (count := config.senses) > 1 and common_enough(text, count):
        # A first run, half as long, gives the vectors by which contexts are clustered into senses.
        first, _ = loop.fit(replace(plan, epochs=-(-config.epochs // 2)), *how)
        table = first.table.weight.detach()
        with on_threads(config.threads):
            split = table[FIRST_WORD : FIRST_WORD + common_enough(text, count)]
            text = with_senses(text, table, count, generator)
        rows = torch.cat([table, split.repeat_interleave(count, 0)])
        first.table = nn.Embedding(text.size, config.dim, sparse=True, _weight=rows)
        plan = replace(_course(text, config, generator), build=lambda: first)
    network, history = loop.fit(replace(plan, on_epoch=on_epoch), *how)
    trained = network.table.weight.detach().cpu().numpy()
    vectors, senses = joined(trained, text, len(features.words), count)
    kept = senses if len(senses) else None
    return WordParameters(features, vectors, config.dim, senses=kept, record={"history": history})


def _course(
    text: RowCorpus, config: WordConfig, generator: np.random.Generator
) -> loop.TrainingPlan[_RankingNetwork]:
    counts = np.where(np.arange(text.size) >= FIRST_WORD, text.counts, 0)
    chances = (keeping_chances(counts, config.subsample) / 2**32 * (counts > 0)).astype("f4")
    noise = np.cumsum(np.maximum(counts, 1.0) ** config.negative_power * (counts > 0))
    examples = int(np.ceil(chances @ counts))
    batch = min(max(examples // _FEWEST_BATCHES, 16), _LARGEST_BATCH)
    after = config.window if config.corrupt == "middle" else 0

    def losses(network: _RankingNetwork) -> loop.Losses:
        # Subsampling thins out the words to be judged, and leaves their contexts whole.
        kept = np.flatnonzero(generator.random(len(text.rows), np.float32) < chances[text.rows])
        generator.shuffle(kept)
        for span in spans(len(kept), batch):
            places, documents = np.sort(kept[slice(*span)]), None
            if network.topical is not None:
                documents = text.drawn(places, _DOCUMENT_WORDS, generator)
            draws = generator.uniform(0, noise[-1], len(places) + config.negatives - 1)
            words = text.rows[places], noise.searchsorted(draws, "right")
            windows = text.around(places, config.window, after)
            yield network(windows, documents, *words), len(places)

    return loop.TrainingPlan(
        build=lambda: _RankingNetwork(text.size, config),
        losses=losses,
        examples=examples,
        epochs=config.epochs,
        learning_rate=config.learning_rate,
        usual_rate=METHOD_DEFAULTS[config.method]["learning_rate"],
        dense_share=_LAYERS_SHARE,
    )
