"""One reading of an utterance, in words or in phones."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """Scores are unscaled natural logs. A plain transcript is `Hypothesis(tokens)`."""

    tokens: tuple[str, ...]
    acoustic: float = 0.0
    graph: float = 0.0  # language-model, pronunciation, silence and transition scores
    lm: float | None = 0.0  # the language model's part of `graph`; None where that model is not known
    posterior: float = 1.0  # of this token sequence; an N-best list's posteriors sum to 1
    confidences: tuple[float, ...] = ()  # each token's lattice posterior; empty where there is no lattice

    def to_json(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("tokens", "acoustic", "graph", "lm", "posterior")}
