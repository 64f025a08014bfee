"""Subject, verb and object, from a sentence parsed into Universal Dependencies.

Each verb with a subject and an object gives a triple of their lemmas. Negated clauses and pronouns
are left out.

- "Cats chase mice and birds" gives (cat, chase, mouse) and (cat, chase, bird).
- "Ada King gave up tea and bought milk" gives (Ada King, give up, tea) and (Ada King, buy, milk).
- "The hay was eaten by cows" gives (cow, eat, hay), if the parser marks `obl:agent`.
- "Cows that eat hay sleep" gives (cow, eat, hay).
"""

from collections import defaultdict
from collections.abc import Iterator

from gramlet.sources.conllu import Sentence

# The second of each pair is the name in version 1 of the scheme, and in spaCy's English models.
_PASSIVE_SUBJECT = "nsubj:pass", "nsubjpass"
_OBJECT = "obj", "dobj"
_PARTICLE = "compound:prt", "prt"
_NAME_PARTS = "flat", "flat:name", "compound"
_NEGATIVE_FEATURES = "Polarity=Neg", "PronType=Neg"
_NEGATIVE_WORDS = "not", "never", "no"


def clause_triples(sentence: Sentence) -> Iterator[tuple[int, tuple[str, str, str]]]:
    """Yield the lemmas of each subject, verb and object, after the line that the verb is on.

    Negated clauses state no fact, and pronouns name no entity, so both are left out.
    """
    tree = _Tree(sentence)
    for verb, line in enumerate(sentence.lines):
        subjects, objects = tree.arguments(verb)
        if subjects and objects and not tree.is_negated(verb):
            relation = tree.phrase([verb, *tree.children(verb, *_PARTICLE)])
            for head in tree.entities(subjects):
                for tail in tree.entities(objects):
                    yield line, (head, relation, tail)


class _Tree:
    def __init__(self, sentence: Sentence) -> None:
        self._sentence = sentence
        self._children: defaultdict[int, list[int]] = defaultdict(list)
        for word, head in enumerate(sentence.heads):
            self._children[head].append(word)

    def children(self, word: int, *relations: str) -> list[int]:
        return [
            each for each in self._children[word] if self._sentence.relations[each] in relations
        ]

    def arguments(self, verb: int) -> tuple[list[int], list[int]]:
        """Return who acts, and on what."""
        if patients := self.children(verb, *_PASSIVE_SUBJECT):
            return self.children(verb, "obl:agent"), patients
        subjects = self.children(verb, "nsubj")
        if not subjects and self._sentence.relations[verb] == "conj":  # "A bought B and sold C"
            first = self._sentence.heads[verb]
            subjects = [] if self.is_negated(first) else self.children(first, "nsubj")
        return subjects, self.children(verb, *_OBJECT)

    def is_negated(self, word: int) -> bool:
        words = self._sentence
        return bool(self.children(word, "neg")) or any(
            words.lemmas[each].lower() in _NEGATIVE_WORDS
            or any(feature in words.features[each] for feature in _NEGATIVE_FEATURES)
            for each in [word, *self.children(word, "advmod", "aux", "det", "cc:preconj")]
        )

    def entities(self, arguments: list[int]) -> Iterator[str]:
        """Yield the names of the arguments and of the words joined to them, as by "and"."""
        upos = self._sentence.upos
        for argument in map(self._antecedent, arguments):
            if self.is_negated(argument):
                continue
            for word in [argument, *self.children(argument, "conj")]:
                if upos[word] not in ("PRON", "DET") and not self.is_negated(word):
                    parts = self.children(word, *_NAME_PARTS)
                    yield self.phrase([word, *(part for part in parts if upos[part] == "PROPN")])

    def _antecedent(self, word: int) -> int:
        """Return the noun that a relative pronoun stands for, and any other word itself."""
        words = self._sentence
        verb = words.heads[word]
        relative = "PronType=Rel" in words.features[word] and words.relations[verb] == "acl:relcl"
        return words.heads[verb] if relative else word

    def phrase(self, words: list[int]) -> str:
        lemmas, forms = self._sentence.lemmas, self._sentence.forms
        return " ".join(
            forms[each] if lemmas[each] == "_" else lemmas[each] for each in sorted(words)
        )
