"""Making a corpus's training, dev and test sets."""

import hashlib
import logging
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dasr.core.errors import UserError
from dasr.corpus.manifests import Manifests
from dasr.corpus.options import CorpusOptions
from dasr.corpus.utterance import Utterance
from dasr.corpus.validation import tolerate, unusable

log = logging.getLogger(__name__)

MOST_HELD_OUT = 7200  # seconds in a carved set
TEXT_SECONDS = 3  # what an utterance without audio counts for
LEAST_GROUPS = 5  # speakers or dialogues, to carve by them


def split_sets(
    given: dict[str, Manifests], options: CorpusOptions, recognised: bool = False, pretrained: bool = False
) -> dict[str, Manifests]:
    """With dev and test, and without the training utterances that cannot be used.

    Those need a transcript, unless they are already `recognised`. A `pretrained` model can do without training
    data: then that set is empty, and nothing is carved.
    """
    if "train" not in given and not pretrained:
        raise UserError(
            f"The corpus has no training set, only: {', '.join(given) or 'nothing'}. "
            "To decode it with a pretrained model, add --set neural.kind=pretrained."
        )
    untranscribed = "train" in given and is_untranscribed(given["train"])
    if untranscribed and not any(u.emotion for u in given["train"].utterances):  # there is nothing to learn from
        given = {"test" if name == "train" and "test" not in given else name: own for name, own in given.items()}
        given = {"untranscribed" if name == "train" else name: own for name, own in given.items()}
    sets = _usable(given, options, need_text=not (recognised or untranscribed))
    if "train" not in sets:
        return sets | {"train": Manifests([], {})}
    for name in ("test", "dev"):
        if name not in sets:
            sets["train"], sets[name] = _carve(sets["train"], name, options)
    _warn_of_leaks(sets)
    return sets


def is_untranscribed(manifests: Manifests) -> bool:
    return manifests.spoken and all(utterance.text is None for utterance in manifests.utterances)


def summary(manifests: Manifests) -> dict[str, Any]:
    utterances = manifests.utterances
    return {
        "utterances": len(utterances),
        "hours": round(sum(_seconds(u, manifests) for u in utterances) / 3600, 3),
        "speakers": len({u.speaker for u in utterances}),
        "acts": len({u.act for u in utterances} - {None}),
        "emotions": len({u.emotion for u in utterances} - {None}),
    }


def _usable(given: dict[str, Manifests], options: CorpusOptions, need_text: bool) -> dict[str, Manifests]:
    for name, (utterances, _) in given.items():
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise UserError(f'"{name}" cannot name a set, since it names a folder too. Use letters, digits and dashes.')
        if not utterances:
            raise UserError(f'The set "{name}" has no utterances.')
    problems = {name: unusable(*own, need_text and name == "train") for name, own in given.items()}
    tolerate({name: (list(own.values()), len(given[name].utterances)) for name, own in problems.items()})

    def tidy(u: Utterance) -> Utterance:
        text = u.text and " ".join(options.respell.get(word, word) for word in u.text.split())
        return u if text == u.text and u.speaker else replace(u, text=text, speaker=u.speaker or u.id)

    return {
        name: Manifests([tidy(u) for u in utterances if name != "train" or u.id not in problems[name]], headers)
        for name, (utterances, headers) in given.items()
    }


def _warn_of_leaks(sets: dict[str, Manifests]) -> None:
    kinds: dict[str, Callable[[Utterance], str]] = {
        "speaker": lambda utterance: utterance.speaker,
        "recording": lambda utterance: utterance.audio.location,
    }
    for kind, key in kinds.items() if sets["train"].spoken else ():
        trained = set(map(key, sets["train"].utterances))
        for name in sorted(sets.keys() - {"train"}):
            if shared := trained.intersection(map(key, sets[name].utterances)):
                log.warning('%d %s(s) of "%s" are also in training, such as %s.', len(shared), kind, name, min(shared))


def _seconds(utterance: Utterance, manifests: Manifests) -> float:
    start, end = manifests.headers[utterance.audio].span(utterance)
    return end - start


def _carve(manifests: Manifests, name: str, options: CorpusOptions) -> tuple[Manifests, Manifests]:
    """Holds out whole speakers if there are enough, or else whole dialogues, or else utterances.

    Without audio, no dialogue is split between its speakers.
    """
    utterances, spoken = manifests.utterances, manifests.spoken
    keys: dict[str, Callable[[Utterance], str]] = {
        "speaker": lambda utterance: utterance.speaker,
        "dialogue": lambda utterance: utterance.dialogue or utterance.id,
        "utterance": lambda utterance: utterance.id,
    }
    if not spoken and len(pairs := {(keys["dialogue"](u), u.speaker) for u in utterances}) > len(dict(pairs)):
        del keys["speaker"]
    kind = next((kind for kind, key in keys.items() if len(set(map(key, utterances))) >= LEAST_GROUPS), None)
    if kind is None:
        raise UserError(f'{len(utterances)} training utterances are too few to carve a "{name}" set from.')
    key, seconds = keys[kind], defaultdict[str, float](float)
    for utterance in utterances:
        seconds[key(utterance)] += _seconds(utterance, manifests) if spoken else TEXT_SECONDS
    wanted, held = min(options.held_out * sum(seconds.values()), MOST_HELD_OUT), set[str]()
    for group in sorted(seconds, key=lambda group: hashlib.sha256(f"{options.seed} {group}".encode()).digest())[:-1]:
        if held and wanted < seconds[group] / 2:
            break
        held.add(group)
        wanted -= seconds[group]
    log.info('Carved "%s" from training by %s: %s', name, kind, " ".join(sorted(held)))
    rest, own = ([u for u in utterances if (key(u) in held) == side] for side in (False, True))
    return Manifests(rest, manifests.headers), Manifests(own, manifests.headers)
