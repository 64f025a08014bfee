"""Text classifiers: two linear presets and, in `deep`, a network with hidden layers.

Start with `model.py`, the public class, and `parameters.py`, the data behind it.

- Predicting: `prediction.py` takes texts to the kernels of `scoring.py`.
- Training: `training.py` runs the epochs. It starts from `examples.py` and `initial.py`, and each
  step is in `descent.py`. `batches.py` shares the steps among threads so that runs repeat.
- `transfer.py` adds a static embedding to that, and `few_examples.py` judges it by folds.
- `tuning.py`, `compression.py` and `explanation.py` build on those.
- The regressor is the linear model with one output and the squared loss. `regressor.py` is its
  class, and `supervised.py` what that shares with the classifier.
"""
