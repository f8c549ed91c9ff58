"""The acts, wording and entities of domain.yaml."""

from dataclasses import dataclass, field
from pathlib import Path

import yaml

DOMAIN_FILE = Path(__file__).with_name("domain.yaml")


@dataclass(frozen=True)
class Act:
    say: str
    next: dict[str, float] = field(default_factory=dict)
    topic: list[str] = field(default_factory=list)
    reply: str = ""
    asks_time: bool = False


@dataclass(frozen=True)
class Domain:
    spots: dict[str, dict[str, str]]
    classes: dict[str, list[str]]
    hesitations: list[str]
    phrases: dict[str, str]
    user: dict[str, Act]
    system: dict[str, Act]


def load_domain(path: Path = DOMAIN_FILE) -> Domain:
    data = yaml.safe_load(path.read_text(encoding="utf-8"))
    entities = yaml.safe_load((DOMAIN_FILE.parents[1] / DOMAIN_FILE.name).read_text(encoding="utf-8"))["entities"]
    data["spots"] = {row.pop("spot"): row for row in entities}
    data["classes"] = {"spot": list(data["spots"]), **data["classes"]}
    for role in ("user", "system"):
        data[role] = {name: Act(**fields) for name, fields in data[role].items()}
    return Domain(**data)
