"""The system's moves, in a domain's words."""

from dasr.dialogue.domain import TASK, Domain, filled
from dasr.dialogue.manager import Move


def wording(move: Move, domain: Domain) -> str:
    said = domain.responses
    about = {"about": ", ".join(domain.about(slot, value) for slot, value in move.shown.items())}
    parts = [getattr(said, move.preface)] if move.preface else []
    if move.kind in ("welcome", "bye", "confirm"):
        parts.append(getattr(said, move.kind))
    elif move.kind == "ask":
        parts += [said.implicit] * bool(move.shown)
        parts.append(said.ask_task if move.slot in (TASK, None) else domain.slots[str(move.slot)].ask)
    else:
        return " ".join([*parts, _answer(move, domain, about)])
    return filled(" ".join(parts), about)


def _answer(move: Move, domain: Domain, about: dict[str, str]) -> str:
    task = move.shown.get(TASK) or next(iter(domain.tasks))
    matches = domain.matches({slot: value for slot, value in move.shown.items() if slot != TASK})
    names_one = domain.needs_entity(task) or bool(move.questions)
    if names_one and not matches:
        return filled(domain.responses.no_match, about)
    facts = {**move.shown, **(matches[move.alternative % len(matches)] if names_one else {})}
    texts = [domain.questions[name] for name in move.questions] or [domain.tasks[task].answer]
    return " ".join([*(filled(text, facts) for text in texts), domain.responses.anything_else])
