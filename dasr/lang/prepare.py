"""A recogniser's lexicon, from its training transcripts, a dictionary and the words of a language model."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from dasr.core.errors import UserError, listing
from dasr.lang.dictionary import NOISE, Dictionary, cmudict_path, read_dictionary
from dasr.lang.lexicon import Lexicon, phone_set
from dasr.lang.mandarin import pinyin_dictionary
from dasr.lang.text import Speller, fold, has_han, tokens
from dasr.lang.vocabulary import Pronouncer, letter_dictionary

log = logging.getLogger(__name__)

LEAST_COVERAGE = 0.5  # of the training words, for a dictionary to be in their language


class Prepared(NamedTuple):
    lexicon: Lexicon
    dictionary: Dictionary
    unknown: list[tuple[str, int, str]]  # training words that the dictionary lacks: count, and phones given


def prepare_lexicon(
    texts: Sequence[str],
    path: Path | None,
    lm_words: Sequence[str],
    excluded: Collection[str],
    guess: bool,
    model_phones: list[str] | None = None,
) -> Prepared:
    """Words are spelled as in the dictionary at `path`. Without one, they are spelled as in the transcripts.

    A word of the language model alone needs an entry in a user's dictionary, as in Kaldi; otherwise it is guessed.
    """
    spoken = Counter(token for text in texts for token in tokens(text))
    if texts and not spoken:
        raise UserError("The training transcripts hold no words.")
    pronouncer = choose_pronouncer(spoken or Counter(() if path else lm_words), path, lm_words, guess)

    own = Speller.by_frequency([*spoken.elements(), *lm_words])
    spellers = [pronouncer.speller, own] if path else [own]
    spelled = {token: next(filter(None, (s.find(token) for s in spellers)), "") for token in [*spoken, *lm_words]}
    counts: Counter[str] = Counter()
    for token, count in spoken.items():
        counts[spelled[token]] += count
    del counts[""]
    extra = {spelled[word] for word in lm_words if word not in excluded} - {"", *counts}
    if dropped := sorted(word for word in extra if path and pronouncer.lacks(word)):
        log.warning(
            "%d word(s) of the language model are not in the lexicon, and cannot be recognised: %s",
            len(dropped),
            " ".join(dropped[:10]),
        )
    entries = pronouncer.pronounce(sorted({*counts, *extra} - set(dropped)))
    if not any((NOISE,) in entries[word] for word in counts):  # an untrained noise model would only do harm
        entries = {word: variants for word, variants in entries.items() if variants != [(NOISE,)]}

    phones = model_phones or phone_set(pronouncer.dictionary)
    _require_phones(entries, phones)
    unknown = [
        (word, count, " ".join(entries[word][0])) for word, count in counts.most_common() if pronouncer.lacks(word)
    ]
    usable = {
        w: kept
        for w, variants in pronouncer.dictionary.items()
        if (kept := variants if not model_phones else [v for v in variants if set(v) <= set(phones)])
    }
    return Prepared(Lexicon.build(entries, phones), usable, unknown)


def choose_pronouncer(spoken: Counter[str], path: Path | None, more_words: Sequence[str], guess: bool) -> Pronouncer:
    """With the dictionary at `path`; or else pinyin, CMUdict or letters, whichever suits the `spoken` words."""
    words, enough = sorted({fold(token) for token in [*spoken, *more_words]}), LEAST_COVERAGE * spoken.total()
    if not path and sum(count for token, count in spoken.items() if has_han(token)) > enough:
        return Pronouncer(pinyin_dictionary(words), guess)
    pronouncer = Pronouncer(read_dictionary(path or cmudict_path()), guess)
    covered = sum(count for token, count in spoken.items() if not pronouncer.lacks(token))
    if covered >= enough:
        return pronouncer
    share = f"{covered / spoken.total():.0%} of the training words"
    if path:
        raise UserError(f"{path} has only {share}. Is it the right lexicon, with spaces between fields?")
    log.log(logging.WARNING if guess else logging.INFO, "CMUdict has only %s, so letters stand for phones.", share)
    return Pronouncer(letter_dictionary(words), guess)


def _require_phones(entries: Dictionary, phones: list[str]) -> None:
    known, lacking = set(phones), dict[str, list[str]]()
    for word, variants in entries.items():
        for phone in {phone for variant in variants for phone in variant} - known:
            lacking.setdefault(phone, []).append(word)
    if lacking:
        lines = [f"{phone}, in {', '.join(words[:5])}" for phone, words in sorted(lacking.items())]
        raise UserError(
            f"The lexicon uses phones that the model lacks. Respell them with its phones:\n{listing(lines)}"
        )
