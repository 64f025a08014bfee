"""Answering imports of fasttext, kenlm and gensim with ours, here and in worker processes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, cast

_WHOLE = {
    "fasttext": "fasttext",
    "fasttext.FastText": "fasttext.FastText",
    "fasttext.util": "fasttext.util",
    "fasttext.util.util": "fasttext.util.util",
    "kenlm": "kenlm",
}
_PREDICT_ONLY = {
    "fasttext": "fasttext_predict",
    "fasttext.FastText": "fasttext_predict",
    "kenlm": "kenlm",
}
_SPAWNERS = "multiprocessing.spawn", "multiprocess.spawn"  # The second is datatrove's.
_JOBLIB_SPAWNER = "joblib.externals.loky.backend.spawn"  # node2vec's workers import gensim.


def install(*, predict_only: bool = False, gensim: bool = False) -> None:
    """Make `import fasttext` and `import kenlm` give ours, even if the originals are installed.

    Call it before importing the code that imports them. It holds in the workers that
    `multiprocessing` starts afterwards, by any method.

    Args:
        predict_only: Let `fasttext` stand in for the package fasttext-predict, and have
            `load_model` alone.
        gensim: Replace gensim too, in joblib's workers as well. That is not the default, since
            the stand-in lacks gensim's topic models.
    """
    if _ALIASES not in sys.meta_path:
        sys.meta_path.insert(0, _ALIASES)
        _reach_workers(*_SPAWNERS)
    if gensim and not _ALIASES.gensim:
        _ALIASES.gensim = True
        _reach_workers(_JOBLIB_SPAWNER)
    _ALIASES.predict_only = predict_only
    for name in list(sys.modules):
        if (package := name.partition(".")[0]) in _WHOLE or (gensim and package == "gensim"):
            del sys.modules[name]


class _Aliases:
    """A finder and a loader, in the sense of `importlib.abc`, which is slow to import."""

    predict_only = gensim = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        home = (_PREDICT_ONLY if self.predict_only else _WHOLE).get(name)
        if self.gensim and name.partition(".")[0] == "gensim":
            from gramlet.compat.gensim.lacking import check_module

            check_module(home := name)
        return ModuleSpec(name, cast(Any, self), origin=f"gramlet.compat.{home}") if home else None

    def find_distributions(self, context: Any = None) -> Iterator[Any]:
        """Answer `importlib.metadata`, which some libraries ask for gensim's version."""
        if self.gensim and str(getattr(context, "name", None)).lower() == "gensim":
            from importlib.metadata import Distribution

            from gramlet.compat.gensim import __version__

            class StandIn(Distribution):
                def read_text(self, filename: str) -> str | None:
                    return {"METADATA": f"Name: gensim\nVersion: {__version__}\n"}.get(filename)

                def locate_file(self, path: Any) -> Any:
                    return path

            yield StandIn()

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # An import gives whatever its loader leaves in `sys.modules`.
        assert module.__spec__
        sys.modules[module.__name__] = import_module(str(module.__spec__.origin))

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickling installs. A worker does that before it has its parent's path or `__main__`."""
        program = (
            "import sys; sys.path[:] = path\nfrom gramlet.compat import install; install(**choices)"
        )
        choices = {"predict_only": self.predict_only, "gensim": self.gensim}
        return exec, (program, {"path": sys.path, "choices": choices})


_ALIASES = _Aliases()


def _reach_workers(*spawners: str) -> None:
    for name in spawners:
        with suppress(ImportError):
            spawner: Any = import_module(name)
            spawner.get_preparation_data = _with_aliases(spawner.get_preparation_data)


def _with_aliases(prepare: Callable[..., dict[str, Any]]) -> Callable[..., dict[str, Any]]:
    """Add to what a new worker is sent first. It passes over keys that it does not know."""
    return lambda *given, **named: {**prepare(*given, **named), "gramlet": _ALIASES}
