"""A domain, as data: its acts, tasks and slots, a table of entities, and the system's wording."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, ValidationError

from dasr.core.errors import UserError, listing, suggest
from dasr.core.options import Options
from dasr.core.yaml_files import line_of, read_yaml

DOMAIN = "domain.yaml"
TASK = "task"  # the slot whose values are the tasks
_FIELD = re.compile(r"\{(\w+)\}")

Role = Literal["yes", "no", "bye", "repeat", "hello", "more"]
Prompt = Literal["welcome", "ask", "confirm", "answer"]


class Task(Options):
    about: str
    slots: list[str] = Field(default_factory=list)
    answer: str


class DomainSlot(Options):
    classes: list[str] = Field(default_factory=list)  # of entities; by default, the one with the slot's name
    about: str = "{value}"
    ask: str


class Responses(Options):
    welcome: str
    ask_task: str
    confirm: str
    implicit: str
    sorry: str
    again: str
    off_topic: str
    no_match: str
    anything_else: str
    bye: str


class Domain(Options):
    acts: dict[Role, list[str]]
    contexts: dict[Prompt, str] = Field(default_factory=dict)
    tasks: dict[str, Task] = Field(min_length=1)
    slots: dict[str, DomainSlot] = Field(default_factory=dict)
    any_value: str | None = None
    questions: dict[str, str] = Field(default_factory=dict)
    responses: Responses
    entities: list[dict[str, str]] = Field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise UserError(f"The domain {path} does not exist.")
        try:
            domain = cls.model_validate(read_yaml(path))
            problems = domain._problems()
        except ValidationError as error:
            problems = [(tuple(map(str, item["loc"])), f"{item['msg']}.") for item in error.errors()]
        if problems:
            lines = [f"line {line_of(key, path)}: {'.'.join(key)}: {cause}" for key, cause in problems]
            raise UserError(f"{path} is wrong:\n{listing(lines)}")
        return domain

    def _problems(self) -> list[tuple[tuple[str, ...], str]]:
        columns = set.intersection(*map(set, self.entities)) if self.entities else set()
        templates = [(("tasks", name, "answer"), t.answer, columns | {*t.slots}) for name, t in self.tasks.items()]
        templates += [(("slots", name, "about"), slot.about, {"value"}) for name, slot in self.slots.items()]
        templates += [(("questions", name, ""), text, columns) for name, text in self.questions.items()]
        templates += [(("responses", name, ""), text, {"about"}) for name, text in self.responses]
        problems: list[tuple[tuple[str, ...], str]] = [
            (("tasks", name, "slots"), f'there is no slot "{slot}". {suggest(slot, self.slots)}')
            for name, task in self.tasks.items()
            for slot in task.slots
            if slot not in self.slots
        ]
        problems += [(("slots", TASK), "this name is taken.")] * (TASK in self.slots)
        return problems + [
            (tuple(filter(None, key)), f"{{{name}}} is neither a slot of it nor a column of every entity.")
            for key, text, known in templates
            for name in _FIELD.findall(text)
            if name not in known
        ]

    def values(self, classes: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
        """By slot, from a corpus's entity classes. The task is a slot if there are several."""
        values = {TASK: list(self.tasks)} if len(self.tasks) > 1 else {}
        for name, slot in self.slots.items():
            for one in slot.classes or [name]:
                if one not in classes:
                    raise UserError(f'The slot "{name}" needs the entity class "{one}". {suggest(one, classes)}')
                values.setdefault(name, []).extend(classes[one])
        return values

    def roles(self, act: str) -> list[Role]:
        """Of an act, or of several joined by "+"."""
        return [role for role, names in self.acts.items() if not set(names).isdisjoint(act.split("+"))]

    def task_of(self, act: str) -> str | None:
        return next((part for part in act.split("+") if part in self.tasks), None) if len(self.tasks) > 1 else None

    def about(self, slot: str, value: str) -> str:
        if slot == TASK:
            return self.tasks[value].about
        return filled(self.slots[slot].about, {"value": "any" if value == self.any_value else value})

    def matches(self, wanted: Mapping[str, str]) -> list[dict[str, str]]:
        asked = {slot: value for slot, value in wanted.items() if value != self.any_value}
        return [row for row in self.entities if all(row.get(slot, value) == value for slot, value in asked.items())]

    def needs_entity(self, task: str) -> bool:
        return not set(_FIELD.findall(self.tasks[task].answer)) <= set(self.tasks[task].slots)


def filled(template: str, values: Mapping[str, str]) -> str:
    return _FIELD.sub(lambda field: values.get(field[1], ""), template)
