"""Options and small made-up dialogues for the detectors' tests."""

import random

import yaml

from dasr.acts.options import ActOptions
from dasr.acts.turn import Turn
from dasr.lattice.hypothesis import Hypothesis

DEFAULTS = """
acts:
  drda:                        # derivation rules of word hypotheses
    keywords: null             # words that no partial sentence drops; null learns them from the training turns
    keyword_threshold: 0.3     # a learned keyword's least 1 - normalised entropy over acts; 0 takes every word
    filler_z: -2.0             # a word whose confidence has a lower z-score becomes Filler
    max_enumerated: 4          # up to this many non-keywords, parse all 2^n partial sentences; beyond, parse once
    rule_smoothings: [1, 0, 4, 16, 64]  # turns spread over all acts in a rule's entropy; dev picks, else the first
    entity_smoothing: 1.0      # turns' worth of an entity class's overall rate that is added to each act
    history_weight: 0.15       # against 1 - this for the lexical score; dev data tunes it from here; 0 turns it off
    use_context: true          # the history also holds the known preceding act, such as the system's
    train_hypotheses: 5        # best hypotheses of a training turn, beside its transcript
    test_hypotheses: 10        # best hypotheses of a turn to classify
  phone_svm:                   # string-kernel SVM on phone hypotheses
    max_length: 4              # phones in the longest subsequence
    decay: 0.7                 # weight of each skipped phone
    softness: 1.0              # 0 matches phones exactly; 1 matches them as the recogniser confuses them
    mark_ends: true            # add a start and an end symbol to each string; the paper does not
    length_weight: 0.5         # share of the kernel that needs two strings to be about as long; the paper's is 0
    cost: 10.0                 # the SVMs' C
    context_weights: [0.3, 0.0, 0.7]  # a in (1 - a) + a * [same preceding act]; dev data picks one, else the first
    acoustic_scale: 0.05       # on log-likelihoods that weight the hypotheses; dev data tunes it from here
    train_hypotheses: 5        # best hypotheses of a training turn, beside its transcript
    test_hypotheses: 10        # best hypotheses of a turn to classify
    max_strings: 6000          # cap on training strings; the Gram matrices take 12 bytes times its square
"""
OPTIONS = ActOptions.model_validate(yaml.safe_load(DEFAULTS)["acts"])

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
