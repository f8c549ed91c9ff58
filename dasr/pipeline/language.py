"""How the words and the phones each get their n-gram model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from dasr.acoustic.interface import Unit
from dasr.acts.entities import Entities
from dasr.core.arrays import IntArray
from dasr.core.errors import UserError
from dasr.core.yaml_files import read_yaml
from dasr.lang.arpa import read_arpa
from dasr.lang.interpolation import EntityClass, class_bigrams, with_bigrams, with_unknown
from dasr.lang.kneser_ney import train_ngram
from dasr.lang.lexicon import NOISE_PHONE, Lexicon
from dasr.lang.mandarin import segmented
from dasr.lang.ngram import NgramModel, frame_sentences
from dasr.lang.text import UNKNOWN
from dasr.pipeline.config import LmOptions
from dasr.pipeline.work import WorkDir

LEAST_WORDS = 10_000  # that a given model counts for, against the phrases of classes


def corpus_classes(work: WorkDir) -> dict[str, list[str]]:
    return read_classes(path) if (path := work.corpus_file("classes")) else {}


def read_classes(path: Path) -> dict[str, list[str]]:
    """Entity classes: each name, then a list of its words or phrases."""
    classes = read_yaml(path)
    for name, phrases in classes.items():
        if not isinstance(phrases, list) or not all(isinstance(phrase, str) and phrase.strip() for phrase in phrases):
            raise UserError(f'{path}: the class "{name}" must be a list of words or phrases, such as [york, new york].')
    return classes


@dataclass(frozen=True, eq=False)
class Language:
    lexicon: Lexicon  # it holds the words of the classes
    classes: Mapping[str, Sequence[str]]
    options: LmOptions
    spells: bool  # whether the acoustic model can spell out unknown words

    def estimate(self, unit: Unit, sentences: Sequence[IntArray]) -> NgramModel:
        """`sentences` are words. The phone model learns from their first pronunciations."""
        if unit == "phones":
            spelled = [self.lexicon.spell(words) for words in sentences]
            return train_ngram(spelled, len(self.lexicon.symbols(unit)), self.options.phone_order)
        lm = train_ngram(sentences, len(self.lexicon.words), self.options.order)
        return self._opened(self._with_classes(lm, sentences, given=False))

    def read(self, path: Path, sentences: Sequence[IntArray]) -> NgramModel:
        """A user's model gains only the phrases whose words it lacks."""
        arpa, lexicon = read_arpa(path), self.lexicon
        lm = arpa.model([lexicon.ids.get(lexicon.speller.find(word) or "") for word in arpa.words], len(lexicon.words))
        if not len(lm.vocabulary):
            raise UserError(f"{path} shares no word with the lexicon.")
        return self._opened(self._with_classes(lm, sentences, given=True))

    def _opened(self, lm: NgramModel) -> NgramModel:
        if not (self.spells and self.options.unknown_probability):
            return lm
        probability = self.options.unknown_probability if len(lm.vocabulary) else 0.5
        return with_unknown(lm, self.lexicon.ids[UNKNOWN], probability)

    def _with_classes(self, lm: NgramModel, sentences: Sequence[IntArray], given: bool) -> NgramModel:
        if not (self.classes and self.options.class_weight):
            return lm
        neighbours: dict[str, list[tuple[int, int]]] = {name: [] for name in self.classes}
        entities, known = Entities(self.classes), set(lm.vocabulary.tolist() if given else ())
        for words in map(np.ndarray.tolist, sentences):
            framed = [lm.begin, *words, lm.end]
            for mention in entities.mentions([self.lexicon.words[word] for word in words]):
                neighbours[mention.entity_class].append((framed[mention.start], framed[mention.end + 1]))
        classes = [
            EntityClass(
                [words for words in own if not known.issuperset(words)], neighbours[name] or [(lm.begin, lm.end)]
            )
            for name, own in self._phrases.items()
        ]
        if not (added := class_bigrams(classes, self.options.class_weight)):
            return lm
        seen = np.bincount(frame_sentences(sentences, lm.begin)[0], minlength=lm.width).astype(float)
        if given:
            (words, logprobs, _), *_ = lm.orders()
            seen[words[:, 0]] = np.maximum(seen[words[:, 0]], LEAST_WORDS * np.exp(logprobs))
        return with_bigrams(lm, added, seen)

    @cached_property
    def _phrases(self) -> dict[str, list[IntArray]]:
        """Without those that cannot be pronounced."""
        lexicon = self.lexicon
        encoded = {name: [lexicon.encode(segmented(phrase)) for phrase in own] for name, own in self.classes.items()}
        return {
            name: [w for w in own if len(w) and NOISE_PHONE not in lexicon.phones_of(lexicon.entry_offsets[w])]
            for name, own in encoded.items()
        }
