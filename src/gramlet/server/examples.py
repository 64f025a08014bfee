"""A question and an answer for each route, to show their shapes in the OpenAPI description.

The answers are made up, since the description is open to all and must tell nothing of the models.
"""

from typing import Any

_TEXT = "my card was declined"
_EXAMPLES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "/predict": ({"text": _TEXT}, {"labels": ["billing"], "probabilities": [0.93]}),
    "/explain": (
        {"text": _TEXT, "top": 2},
        {
            "label": "billing",
            "probability": 0.93,
            "features": [["card", 2.1], ["declined", 1.4]],
            "known": True,
        },
    ),
    "/tag": ({"text": "Cats sleep"}, {"tokens": ["Cats", "sleep"], "tags": ["NOUN", "VERB"]}),
    "/embed": (
        {"texts": [_TEXT, "where is my parcel"]},
        {"results": [{"vector": [0.12, -0.5, 0.31]}, {"vector": [-0.4, 0.07, 0.22]}]},
    ),
    "/score": (
        {"text": _TEXT},
        {"log10_prob": -7.5, "perplexity": 31.6, "tokens": 5, "unknown": 0},
    ),
    "/similar": (
        {"text": "the", "k": 2},
        {"neighbours": ["this", "a"], "cosines": [0.81, 0.77]},
    ),
    "/next": (
        {"text": "my card was", "k": 2},
        {"words": ["declined", "charged"], "probabilities": [0.41, 0.27]},
    ),
    "/v1/embeddings": (
        {"input": [_TEXT]},
        {
            "object": "list",
            "model": "words",
            "data": [{"object": "embedding", "index": 0, "embedding": [0.2, -0.83, 0.52]}],
            "usage": {"prompt_tokens": 4, "total_tokens": 4},
        },
    ),
}


def examples_for(path: str) -> dict[str, Any]:
    """Return what to add to a route's OpenAPI operation."""
    question, answer = (
        {"content": {"application/json": {"example": each}}} for each in _EXAMPLES[path]
    )
    return {"requestBody": question, "responses": {"200": answer}}
