"""How the words and the phones each get their language model and their graph."""

from collections.abc import Sequence

from dasr.core.arrays import IntArray
from dasr.decode.recognizer import Unit
from dasr.lang.kneser_ney import train_ngram
from dasr.lang.lexicon import Lexicon
from dasr.lang.ngram import NgramModel
from dasr.pipeline.config import LmOptions
from dasr.search.compose import build_graph
from dasr.search.graph import Graph
from dasr.search.hmm import Hmms


def estimate_lm(unit: Unit, sentences: Sequence[IntArray], lexicon: Lexicon, options: LmOptions) -> NgramModel:
    """`sentences` are words. The phone model learns from their first pronunciations."""
    if unit == "words":
        return train_ngram(sentences, len(lexicon.words), options.order)
    return train_ngram([lexicon.spell(words) for words in sentences], len(lexicon.symbols(unit)), options.phone_order)


def unit_graph(unit: Unit, hmms: Hmms, lexicon: Lexicon, lm: NgramModel, phone_silence: float) -> Graph:
    if unit == "words":
        return build_graph(hmms, lexicon, lm)
    return build_graph(hmms, lexicon.of_phones(phone_silence), lm, of_phones=True)
