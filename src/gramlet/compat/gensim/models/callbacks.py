"""What a script subclasses to be called during training."""

from typing import Any


class CallbackAny2Vec:
    """Each method is given the model, whose vectors it may query, save or change."""

    def on_train_begin(self, model: Any) -> None:
        """Called before the first epoch."""

    def on_epoch_begin(self, model: Any) -> None:
        """Called before each epoch."""

    def on_epoch_end(self, model: Any) -> None:
        """Called after each epoch."""

    def on_train_end(self, model: Any) -> None:
        """Called after the last epoch."""
