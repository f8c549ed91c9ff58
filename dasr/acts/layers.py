"""The network's layers, written once for NumPy, which predicts, and for torch, which trains."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from dasr.core.device import Array


class Inputs(NamedTuple):
    turns: Array  # (turns in view, features)
    windows: Array  # (turns to classify, 1 + earlier turns): rows of `turns`
    candidates: Array  # (candidate values, features)
    owners: Array  # by candidate: its row of `windows`


def shapes(features: int, size: int, window: int, acts: int, outputs: int, kinds: int) -> dict[str, tuple[int, int]]:
    """The last row of each matrix but the embeddings is its bias."""
    return {
        "embeddings": (features, size),
        "hidden": (window * size + 1, 2 * size),
        "acts": (3 * size + 1, acts),
        "outputs": (3 * size + 1, outputs),
        "mentions": (3 * size + 1, size),
        "kinds": (size + 1, kinds),
    }


def forward(
    xp: Any, parameters: Mapping[str, Array], inputs: Inputs, dropout: Callable[[Array], Array] = lambda x: x
) -> tuple[Array, Array, Array]:
    """Logits of each turn's acts, of its slots with outputs of their own, and of each candidate's kinds."""

    def layer(name: str, x: Array) -> Array:
        return x @ parameters[name][:-1] + parameters[name][-1]

    vectors = dropout((inputs.turns @ parameters["embeddings"])[inputs.windows].clip(0))
    hidden = dropout(layer("hidden", vectors.reshape(len(vectors), -1)).clip(0))
    state = xp.concatenate([vectors[:, 0], hidden], axis=1)
    mentions = inputs.candidates @ parameters["embeddings"] + layer("mentions", state[inputs.owners])
    return layer("acts", state), layer("outputs", state), layer("kinds", dropout(mentions.clip(0)))
