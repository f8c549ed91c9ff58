"""What is decided about a turn."""

from dataclasses import dataclass
from typing import Any

NOT_SURE = "not sure"


@dataclass(frozen=True)
class Decision:
    act: str  # NOT_SURE if the best probability is below the threshold
    scores: dict[str, float]  # every act's probability
    detectors: dict[str, str]  # each detector's own act
    slots: list[dict[str, str | None]]  # {"act", "slot", "value"}

    @property
    def best(self) -> str:
        """The likeliest act, whatever the threshold."""
        return max(self.scores, key=self.scores.__getitem__)

    def to_json(self, key: str) -> dict[str, Any]:
        """The line of acts.jsonl, for the turn with this id."""
        return {"id": key, **vars(self)}
