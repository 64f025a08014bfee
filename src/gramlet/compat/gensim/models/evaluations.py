"""The part of `KeyedVectors` that scores vectors on analogies and on judged pairs of words."""

from contextlib import suppress
from typing import Any

import numpy as np

from gramlet.compat.gensim import utils
from gramlet.compat.gensim.models.queries import Queries
from gramlet.errors import InputError, check_choice, import_extra
from gramlet.paths import FilePath, path_name


class Evaluations(Queries):
    def evaluate_word_analogies(
        self,
        analogies: FilePath,
        restrict_vocab: int | None = 300000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
    ) -> tuple[float, list[dict[str, Any]]]:
        """Return the accuracy, and the right and wrong questions of each section and then of all.

        A question with an unknown word is left out, or with `dummy4unknown` counts as wrong.
        """
        from gramlet.evaluate.analogies import best_answers, read_questions
        from gramlet.evaluate.matching import matcher

        ways = "most_similar", "most_similar_cosmul"
        check_choice("similarity_function", similarity_function, ways)
        words = list(map(str, self.index_to_key[:restrict_vocab]))
        find = matcher(words, keep_case=not case_insensitive).find
        names, places, questions = read_questions(analogies, "utf-8")
        rows = np.array([list(map(find, each)) for each in questions], np.int32).reshape(-1, 4)
        known, right = rows.min(axis=1) >= 0, np.zeros(len(rows), bool)
        if known.any():
            spellings = np.array(list(map(find, words)), np.int32)
            answers = best_answers(self._vectors[: len(words)], spellings, rows[known])
            right[known] = answers[:, ways.index(similarity_function)] == rows[known, 3]
        sections: list[dict[str, Any]] = [
            {"section": name, "correct": [], "incorrect": []} for name in [*names, "Total accuracy"]
        ]
        counted = np.flatnonzero(known | dummy4unknown).tolist()
        for at in counted:
            question = tuple(map(str.upper if case_insensitive else str, questions[at]))
            for section in sections[places[at]], sections[-1]:
                section["correct" if right[at] else "incorrect"].append(question)
        return int(right.sum()) / max(len(counted), 1), sections

    def evaluate_word_pairs(
        self,
        pairs: FilePath,
        delimiter: str = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = 300000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Any, Any, float]:
        """Return SciPy's Pearson and Spearman results, and the percentage of unknown pairs.

        A pair with an unknown word is left out, or with `dummy4unknown` gets a cosine of 0.
        """
        from gramlet.evaluate.matching import matcher

        stats, keys = import_extra("scipy.stats", "eval"), self.index_to_key[:restrict_vocab]
        find, judged = matcher(list(map(str, keys)), keep_case=not case_insensitive).find, []
        with utils.open(pairs, encoding=encoding) as lines:
            for line in lines:
                with suppress(ValueError):  # Files have headings, which gensim too passes over.
                    first, second, score = line.split(delimiter)
                    if not line.startswith("#"):
                        judged.append((find(first), find(second), float(score)))
        unknown = sum(min(a, b) < 0 for a, b, _ in judged)
        scored = [
            (score, self.similarity(keys[a], keys[b]) if min(a, b) >= 0 else 0.0)
            for a, b, score in judged
            if min(a, b) >= 0 or dummy4unknown
        ]
        if not scored:
            raise InputError(f"{path_name(pairs)}: no line has two known words and a score")
        sides = np.array(scored).T
        return stats.pearsonr(*sides), stats.spearmanr(*sides), 100 * unknown / len(judged)
