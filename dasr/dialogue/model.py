"""A trained dialogue manager, and its folder."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from dasr.core.files import reading_description, write_json
from dasr.dialogue.domain import DOMAIN, Domain
from dasr.dialogue.grounding import Grounding
from dasr.dialogue.manager import Manager
from dasr.dialogue.policy import QPolicy
from dasr.dialogue.understanding import Understanding

FORMAT = 1
FOLDER, DESCRIPTION = "dialogue", "dialogue.json"


@dataclass(frozen=True, eq=False)
class DialogueModel:
    understanding: Understanding
    policy: QPolicy

    def manager(self) -> Manager:
        return Manager(self.understanding.domain, self.understanding.values, self.policy)

    def save(self, folder: Path, domain: Path) -> None:
        own = self.understanding
        assert own.grounding
        description = {"format": FORMAT, "grounding": asdict(own.grounding), "weights": own.weights}
        write_json(folder / DESCRIPTION, description | {"vocabulary": sorted(own.vocabulary), "q": self.policy.tables})
        shutil.copyfile(domain, folder / DOMAIN)

    @classmethod
    def load(cls, folder: Path, classes: Mapping[str, Sequence[str]]) -> Self:
        with reading_description(folder / DESCRIPTION, FORMAT) as description:
            domain = Domain.read(folder / DOMAIN)
            learned = frozenset(description["vocabulary"]), Grounding(**description["grounding"])
            understanding = Understanding(domain, domain.values(classes), *learned, description["weights"])
            return cls(understanding, QPolicy(description["q"]))
