"""Turns whose acts are known, such as a system's, as the context of the turns after them."""

from collections.abc import Collection
from dataclasses import replace

from dasr.corpus.utterance import NO_AUDIO, Utterance

SYSTEM = "system"


def with_contexts(rows: list[Utterance], known_roles: Collection[str], spoken: bool) -> list[Utterance | None]:
    """Row for row. Those of `known_roles` take the role "system" and lose their acts, which are not to be learned.

    In a `spoken` corpus, one of them that has no audio is None.
    """
    known = {SYSTEM, *map(str.lower, known_roles)}
    result: list[Utterance | None] = list(rows)
    placed = (index for index, row in enumerate(rows) if row.dialogue is not None)
    before = None
    for index in sorted(placed, key=lambda index: (rows[index].dialogue, rows[index].turn or 0)):
        if before and before.role in known and before.dialogue == rows[index].dialogue:
            result[index] = replace(rows[index], context=before.act, context_slots=before.slots)
        before = rows[index]
    for index, row in enumerate(result):
        if row and row.role in known:
            result[index] = None if spoken and row.audio == NO_AUDIO else replace(row, role=SYSTEM, act=None)
    return result
