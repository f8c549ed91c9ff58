"""What a simulated user can say: a corpus's own turns, or new ones that espeak-ng speaks to the recogniser."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from random import Random
from zlib import crc32

import numpy as np

from dasr.acts.entities import lower_case
from dasr.acts.turn import Turn
from dasr.core.arrays import FloatArray
from dasr.corpus import synthesis
from dasr.corpus.utterance import Utterance
from dasr.dialogue.domain import TASK
from dasr.dialogue.understanding import Understanding
from dasr.dialogue.user import Kind, Said
from dasr.lang.scoring import Errors
from dasr.lang.text import scored_words
from dasr.pipeline.hypotheses import words_of
from dasr.pipeline.model import Model
from dasr.pipeline.speak import VARIANTS, say, voice

NAMES_SHARE = 0.25  # of new turns: a value and nothing more

Meaning = tuple[Kind, frozenset[str]]


def meaning(utterance: Utterance, understanding: Understanding) -> Meaning | None:
    """None for a turn that does more than inform, agree or disagree."""
    domain, act, slots = understanding.domain, utterance.act or "", utterance.slots
    roles, task = set(domain.roles(act)) - {"more"}, domain.task_of(act)
    if slots is None:
        values = {mention.phrase for mention in understanding.entities.mentions(words_of(utterance.text or ""))}
    elif all(s.act == "inform" and s.value in understanding.values.get(s.slot or "", ()) for s in slots if s.slot):
        values = {slot.value for slot in slots if slot.value}
    else:
        return None
    if roles == {"yes"} or roles == {"no"}:
        return "yes" if "yes" in roles else "no", frozenset(values)
    return ("inform", frozenset([*values, *filter(None, [task])])) if not roles and (values or task) else None


def corpus_bank(turns: Sequence[Turn], utterances: Sequence[Utterance], understanding: Understanding) -> list[Said]:
    pairs = ((turn, meaning(u, understanding)) for turn, u in zip(turns, utterances, strict=True))
    return list(_said((turn, meant) for turn, meant in pairs if meant))


def spoken_bank(
    name: str,
    utterances: Sequence[Utterance],
    understanding: Understanding,
    model: Model,
    count: int,
    snr: tuple[float, float],
) -> list[Said]:
    """The set's sentences with other values put in, in voices that only this set has. Each is heard on its own."""
    random, values = Random(name), understanding.values
    usable = [u for u in utterances if u.slots is None and meaning(u, understanding)]
    names = list(
        {value: (slot, value) for slot in reversed(list(values)) if slot != TASK for value in values[slot]}.values()
    )
    script: list[tuple[str, Meaning]] = []
    for number in range(round(NAMES_SHARE * count) if names else 0):
        slot, value = names[number % len(names)]
        script.append((understanding.domain.about(slot, value), ("inform", frozenset([value]))))
    for number in range(count - len(script) if usable else 0):
        utterance = usable[number % len(usable)]
        words = list(words_of(utterance.text or ""))
        for mention in reversed(list(understanding.entities.mentions(words))):
            peers = min((own for own in values.values() if mention.phrase in own), key=len)
            words[mention.start : mention.end] = random.choice(peers).split()
        if meant := meaning(replace(utterance, text=" ".join(words)), understanding):
            script.append((" ".join(words), meant))

    def speak(number: int) -> FloatArray:
        own, variants = np.random.default_rng(crc32(f"{name} {number}".encode())), VARIANTS[name].split()
        clean = say(script[number][0], voice(str(own.choice(variants)), "en-us"), own)
        return synthesis.add_noise(clean, str(own.choice(list(synthesis.SLOPES))), own, snr).astype(np.float32)

    turns = model.hear(list(model.executor.map(speak, range(len(script)), "speaking")), synthesis.SAMPLE_RATE)
    pairs = zip(turns, script, strict=True)
    return list(_said((replace(turn, word_transcript=words_of(text)), meant) for turn, (text, meant) in pairs))


def _said(pairs: Iterable[tuple[Turn, Meaning]]) -> Iterator[Said]:
    for turn, meant in pairs:
        if truth := scored_words(turn.word_transcript or ()):
            errors = Errors.between(truth, scored_words(lower_case(turn.word_list(1)[0].tokens))).total
            # Nothing of the dialogue that it came from, and no label, may reach the system.
            bare = Turn(turn.id, turn.words, turn.phones, word_graph=turn.word_graph, word_transcript=tuple(truth))
            yield Said(*meant, bare, errors, len(truth))
