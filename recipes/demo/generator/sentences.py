"""Draw sentences from templates, and make them disfluent."""

import re
from collections.abc import Mapping, Sequence
from random import Random

HESITATION_RATE = 0.16
REPETITION_RATE = 0.04
RESTART_RATE = 0.03

PHRASE = re.compile(r"<(\w+)>")
INNERMOST_CHOICE = re.compile(r"\([^()\[\]]*\)|\[[^()\[\]]*\]")


def draw_sentence(templates: str, phrases: Mapping[str, str], random: Random) -> str:
    """Expand one line of `templates`, in the notation of domain.yaml, leaving its {slots} unfilled."""

    def choose(group: re.Match[str]) -> str:
        omitted = group[0].startswith("[") and random.random() < 0.5
        return "" if omitted else random.choice(group[0][1:-1].split("|"))

    text = random.choice(templates.splitlines())
    while PHRASE.search(text):
        text = PHRASE.sub(lambda name: f"({phrases[name[1]]})", text)
    while INNERMOST_CHOICE.search(text):
        text = INNERMOST_CHOICE.sub(choose, text)
    return " ".join(text.split()).replace(" ,", ",")


def add_disfluencies(sentence: str, hesitations: Sequence[str], random: Random) -> str:
    """Sometimes repeat a word, start again or hesitate. Slots must be unfilled, so that no name is split."""
    words = sentence.split()
    hesitation = random.choice(hesitations) + ","
    if len(words) > 3:
        if random.random() < RESTART_RATE:
            return " ".join([words[0], words[1].rstrip(",") + ",", hesitation, *words])
        if random.random() < REPETITION_RATE:
            position = random.randrange(3)
            words.insert(position, words[position])
    if random.random() < HESITATION_RATE:
        words.insert(random.choice([0, random.randrange(len(words))]), hesitation)
    return " ".join(words)


def transcript(sentence: str) -> str:
    """The words of a user's sentence, without the commas that mark its pauses."""
    return sentence.replace(",", "")
