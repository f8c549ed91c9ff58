"""What word and phone hypotheses are scored against."""

from collections.abc import Mapping

import numpy as np

from dasr.acoustic.interface import Acoustic, SpeakerTransforms
from dasr.core.arrays import IntArray
from dasr.core.executor import Executor
from dasr.decode.recognizer import Unit, align_speakers
from dasr.features.speech import Speech
from dasr.lang.lexicon import Lexicon, phone_words
from dasr.lang.text import tokens
from dasr.lang.vocabulary import Pronouncer
from dasr.neural.ctc import CtcModel
from dasr.search.alignment import Alignments


def references(
    texts: Mapping[int, str],
    speech: Speech,
    acoustic: Acoustic,
    lexicon: Lexicon,
    pronouncer: Pronouncer | None,
    transforms: SpeakerTransforms | None,
    executor: Executor,
) -> dict[Unit, dict[int, list[str]]]:
    """By utterance: its words and, given a pronouncer for the unknown ones, their force-aligned phones.

    A CTC model learns each word's first pronunciation, so that is its reference.
    """
    phones = {}
    if pronouncer and texts:
        lexicon = pronouncer.extend(lexicon, list(texts.values()))
        words = [lexicon.encode(text) for text in texts.values()]
        alignments = None
        if not isinstance(acoustic, CtcModel):
            alignments = align_speakers(acoustic, lexicon, speech[np.array(list(texts))], words, transforms, executor)
        phones = dict(zip(texts, spoken_phones(alignments, words, lexicon), strict=True))
    return {"words": {index: tokens(text) for index, text in texts.items()}, "phones": phones}


def spoken_phones(alignments: Alignments | None, words: list[IntArray], lexicon: Lexicon) -> list[list[str]]:
    """Without silence or noise. An utterance that did not align keeps its words' first pronunciations."""
    symbols = lexicon.symbols("phones")
    pairs = zip(alignments.phones() if alignments else [np.empty(0, int)] * len(words), words, strict=True)
    return [[symbols[p] for p in (phone_words(found) if len(found) else lexicon.spell(said))] for found, said in pairs]
