"""Options and small made-up dialogues for the detectors' tests."""

import random

from dasr.acts.turn import Turn
from dasr.lattice.hypothesis import Hypothesis
from dasr.pipeline.recipe import Recipe
from dasr.pipeline.settings import load_config


def options(*settings):
    return load_config(Recipe.find("custom"), [f"acts.{one}" for one in ("network.size=16", *settings)]).acts


OPTIONS = options()

CLASSES = {"spot": ["Old Fort", "harbour", "old fort museum"], "day": ["today", "tomorrow"]}
WORDINGS = {
    "greet": ["hello there", "good morning", "hello good morning"],
    "hours": ["when does the {spot} open", "is the {spot} open {day}"],
    "price": ["how much is the {spot}", "what does a ticket cost"],
    "route": ["how do i get to the {spot}", "show me the way to the {spot}"],
}


def turn(text, name="turn", **fields):
    """A turn recognised without error, whose phones are its letters."""
    words = tuple(text.split())
    return Turn(name, (Hypothesis(words),), (Hypothesis(tuple("".join(words).lower())),), **fields)


def _misheard(tokens, others, rate, rng):
    hypotheses = []
    for rank in range(3):
        heard = tuple(rng.choice(others) if rng.random() < rate else token for token in tokens)
        confidences = tuple(0.95 if a == b else 0.3 for a, b in zip(heard, tokens, strict=True))
        hypotheses.append(Hypothesis(heard, -5.0 * rank, posterior=(4 >> rank) / 7, confidences=confidences))
    return tuple(hypotheses)


def corpus(size, seed):
    """Noisy turns and their acts, in dialogues of four."""
    rng = random.Random(seed)
    turns, acts = [], []
    for index in range(size):
        act = rng.choice(["hours", "price", "route"]) if index % 4 else "greet"
        text = rng.choice(WORDINGS[act]).format(**{name: rng.choice(values) for name, values in CLASSES.items()})
        words = tuple(text.upper().split())
        phones = tuple("".join(words).lower())
        turns.append(
            Turn(
                f"{seed}-{index}",
                _misheard(words, ["UM", "THE", "OPEN", "WAY"], 0.1, rng),
                _misheard(phones, "aeiost", 0.2, rng),
                context=rng.choice(["answer", None]),
                previous=turns[-1] if index % 4 else None,
                word_transcript=words,
                phone_transcript=phones,
            )
        )
        acts.append(act)
    return turns, acts


def after_each(kinds):
    """Two-turn dialogues whose second turns all sound alike, so that only the first turn tells their acts."""
    turns, acts = [], []
    for index, kind in enumerate(kinds):
        first = turn(f"{kind} please", f"first-{index}")
        turns += [first, turn("that one", f"second-{index}", previous=first)]
        acts += [kind, f"choose_{kind}"]
    return turns, acts
