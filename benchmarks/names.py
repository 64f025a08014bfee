"""Lists of names made from a seed, and queries for them with the mistakes that people make."""

import random
import string
from itertools import accumulate

from benchmarks.data import data_folder

_TRADES = (  # noqa: SIM905
    "Services Systems Engineering Consulting Construction Logistics Foods Properties Capital Media "
    "Motors Energy Software Medical Design Trading Transport Electrical Plastics Insurance Travel "
    "Dental Farms Brewing Textiles Marine Security Printing Steel Roofing Pharma Catering Labs "
    "Packaging Recruitment Timber Aviation Mining Chemicals Furniture Publishing Optics Dairy"
).split()
_PLACES = (  # noqa: SIM905
    "United National Global North South East West Central Pacific Atlantic Royal First Premier "
    "Advanced Green Valley City Metro Alpine Coastal London Texas Nordic Euro Summit Golden"
).split()
_FORMS = {"Ltd": "Limited", "Inc.": "Incorporated", "LLC": "L.L.C.", "Corp.": "Corporation"}
_FORMS |= {"Co.": "Company", "GmbH": "GmbH", "PLC": "P.L.C.", "S.A.": "SA"}
_KEYBOARD = "qwertyuiop", "asdfghjkl", "zxcvbnm", "1234567890"


def companies(count: int, seed: int) -> list[str]:
    """Return different company names. Some founders and trades are common, so many are alike."""
    generator = random.Random(seed)
    given = _given_names()
    endings = "", "", "son", "ton", "ley", "man", "ford", "berg", "ex", "tech", "co", "ia"
    stems = [generator.choice(given) + generator.choice(endings) for _ in range(count // 3)]
    shares = list(accumulate(1 / (rank + 30) for rank in range(len(stems))))
    names: dict[str, str] = {}
    while len(names) < count:
        stem, other = generator.choices(stems, cum_weights=shares, k=2)
        trade, second = (_TRADES[int(len(_TRADES) * generator.random() ** 2)] for _ in range(2))
        place, initials = generator.choice(_PLACES), generator.sample(string.ascii_uppercase, 3)
        name = generator.choice(
            [
                *[f"{stem} {trade}"] * 3,
                f"{stem} & {other}",
                f"{stem} {other} {trade}",
                f"{place} {stem} {trade}",
                f"{stem} {trade} {generator.choice(['Group', 'Holdings', 'International'])}",
                f"{place} {trade} and {second}",
                f"{''.join(initials)} {trade}",
            ]
        )
        # Names that differ only in their order or their legal form could not be told apart.
        form = generator.choice([*_FORMS, "Ltd", "Inc.", "", ""])
        names.setdefault(" ".join(sorted(name.lower().split())), f"{name} {form}".strip())
    return list(names.values())


def queries(names: list[str], count: int, seed: int) -> tuple[list[str], list[int]]:
    """Return queries, and each one's place in `names`. All are misspelt, and half are reordered."""
    generator = random.Random(seed)
    places, texts = generator.sample(range(len(names)), count), []
    for place in places:
        words = names[place].split()
        if words[-1] in _FORMS and (draw := generator.random()) < 0.4:
            words[-1:] = [_FORMS[words[-1]]] if draw < 0.15 else []
        if len(words) > 1 and generator.random() < 0.5:
            words.insert(0, words.pop(generator.randrange(1, len(words))))
        text = " ".join(words)
        for _ in range(generator.randint(1, min(1 + len(text) // 9, 3))):
            text = _with_a_slip(text, generator)
        texts.append(generator.choice([text, text, text.lower(), text.upper()]))
    return texts, places


def _with_a_slip(text: str, generator: random.Random) -> str:
    at = generator.randrange(max(len(text) - 1, 1))
    letter, following = text[at], text[at + 1 : at + 2]
    row = next((row for row in _KEYBOARD if letter.lower() in row), "")
    key = row.find(letter.lower())
    near = generator.choice(row[max(key - 1, 0) : key] + row[key + 1 : key + 2] or text)
    heard = generator.choice("aeiouy") if letter in "aeiouy" else near
    slips = [following, near + following, heard + following, following + letter]
    slips.append(letter + generator.choice([letter, near]) + following)
    return text[:at] + generator.choice(slips) + text[at + 2 :]


def _given_names() -> list[str]:
    paths = sorted(data_folder().glob("probes/names/*male*"))
    return sorted({word for path in paths for word in path.read_text().split() if word.isalpha()})
