"""CTC models: one that was trained from scratch, and a pretrained one with a head for phones."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dasr.acoustic.interface import UNITS, Scores, SpeakerTransforms, Unit
from dasr.core.arrays import IntArray
from dasr.core.device import CPU, Device
from dasr.core.errors import UserError
from dasr.features.speech import Speech
from dasr.lang.grammar_model import GrammarModel, WordModel
from dasr.lang.lexicon import SILENCE_PHONE, Lexicon
from dasr.lang.text import UNKNOWN, is_mark
from dasr.neural.alphabet import Alphabet, Cutter
from dasr.neural.model import Network, NeuralModel
from dasr.search import ctc_graph
from dasr.search.acceptors import acceptor, loop
from dasr.search.alignment import Alignments
from dasr.search.ctc_aligner import align_ctc
from dasr.search.ctc_graph import OpenPath, Topology, build_ctc_graph
from dasr.search.graph import Graph

log = logging.getLogger(__name__)

PIECES, ENCODER = "pieces.model", "encoder"


class CtcModel(NeuralModel):
    """Its words are spelled in `alphabet`, or else in phones. The head "phones" has a column for each, blank first."""

    kind, states, sharpness = "ctc", ctc_graph.STATES, 12.0

    def __init__(
        self, folder: Path, device: str, sample_rate: int, frame_shift: float, alphabet: dict[str, Any] | None
    ) -> None:
        super().__init__(folder, device, sample_rate)
        self.frame_shift, self.alphabet = float(frame_shift), Alphabet(**alphabet) if alphabet else None

    def scores(
        self, speech: Speech, units: Collection[Unit], transforms: SpeakerTransforms | None, device: Device
    ) -> list[Scores]:
        heads = {unit: unit if self.alphabet else "phones" for unit in units}
        return [{unit: own[heads[unit]] for unit in units} for own in self.network(speech, set(heads.values()))]

    def id_names(self, unit: Unit, lexicon: Lexicon) -> Sequence[str]:
        return self.alphabet.names if self.alphabet and unit == "words" else lexicon.phones

    def graph(self, unit: Unit, lexicon: Lexicon, lm: WordModel, phone_silence: float) -> Graph:
        topology, words, open_path = Topology(np.arange(len(lexicon.phones))), lm.vocabulary, None
        if unit == "phones":
            topology, lexicon = replace(topology, pauses=False), lexicon.of_phones(phone_silence)
        elif self.alphabet:
            topology, lexicon = self.alphabet.topology, self.alphabet.lexicon(lexicon.words, self.cutter())
            open_path = self._open_path(lexicon, lm)
            self._report_unspelled(lexicon, lm)
        else:  # silence is the blank, so no word can be made of it
            words = words[lexicon.entry_phones[lexicon.phone_offsets[lexicon.entry_offsets[words]]] != SILENCE_PHONE]
        return build_ctc_graph(topology, lexicon, words, acceptor(lm, len(lexicon.words)), open_path)

    def align_speech(
        self, speech: Speech, words: Sequence[IntArray], lexicon: Lexicon, transforms: SpeakerTransforms | None
    ) -> Alignments:
        if "phones" not in self.units:
            raise UserError("This model cannot align, since it had no transcribed speech to learn phones from.")
        rows = zip(self.scores(speech, ["phones"], None, CPU), words, speech.lengths.tolist(), strict=True)
        return Alignments.join([align_ctc(own["phones"], self.frame_shift, said, n, lexicon) for own, said, n in rows])

    def cutter(self) -> Cutter:
        from sentencepiece import SentencePieceProcessor

        return SentencePieceProcessor(model_proto=(self.folder / PIECES).read_bytes()).encode

    def _open_path(self, spelled: Lexicon, lm: WordModel) -> OpenPath | None:
        return None

    def _report_unspelled(self, spelled: Lexicon, lm: WordModel) -> None:
        lacking = (spelled.words[word] for word in lm.vocabulary[np.diff(spelled.entry_offsets)[lm.vocabulary] == 0])
        words = [word for word in lacking if not is_mark(word)]
        cause = f"The model has no tokens for {len(words)} word(s): {' '.join(words[:10])}."
        if words and isinstance(lm, GrammarModel):
            raise UserError(f'{cause} In the grammar, write them as they are said, such as "two" for "2".')
        if words:
            log.warning("%s They cannot be recognised.", cause)


class PretrainedModel(CtcModel):
    kind = "pretrained"
    alphabet: Alphabet

    def __init__(self, folder: Path, device: str, has_phones: bool, **settings: Any) -> None:
        super().__init__(folder, device, **settings)
        self.units = UNITS if has_phones else ("words",)

    def open_graph(self, lexicon: Lexicon) -> Graph:
        """That of any words at all, each spelled out."""
        none, unknown = np.empty(0, np.int64), lexicon.ids[UNKNOWN]
        topology, open_path = self.alphabet.topology, self.alphabet.open_path(unknown, none)
        return build_ctc_graph(topology, lexicon, none, loop(unknown), open_path)

    def cutter(self) -> Cutter:
        if not self.alphabet.has_pieces:
            return self.alphabet.letters
        from dasr.neural.encoder import tokenizer_cutter

        return tokenizer_cutter(self.folder / ENCODER)

    def _open_path(self, spelled: Lexicon, lm: WordModel) -> OpenPath | None:
        unknown = spelled.ids[UNKNOWN]
        return self.alphabet.open_path(unknown, spelled.entry_phones) if unknown in lm.vocabulary else None

    def _open(self) -> Network:
        from dasr.neural.encoder_listener import EncoderListener

        return EncoderListener(self.folder / ENCODER, self.folder if "phones" in self.units else None, self.device)
