"""A GMM-HMM acoustic model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from dasr.acoustic.gmm import Gmms
from dasr.acoustic.interface import Acoustic, Scores, SpeakerTransforms, Unit
from dasr.core.arrays import FloatArray, IntArray
from dasr.core.device import Device
from dasr.core.stored import Stored
from dasr.features.cepstra import Cepstra
from dasr.features.front_end import FrontEnd
from dasr.lang.grammar_model import WordModel
from dasr.lang.lexicon import Lexicon
from dasr.search.aligner import align
from dasr.search.alignment import Alignments
from dasr.search.compose import build_graph
from dasr.search.graph import Graph
from dasr.search.hmm import Hmms
from dasr.search.transcript_graph import compile_transcripts

GMM_FILE = "acoustic.npz"


@dataclass(frozen=True, eq=False)
class AcousticModel(Stored, Acoustic):
    front_end: FrontEnd
    hmms: Hmms
    gmms: Gmms
    # Where `gmms` expect adapted features: the same components, estimated on unadapted ones.
    unadapted_gmms: Gmms | None = None

    @property
    def speaker_independent(self) -> "AcousticModel":
        return replace(self, gmms=self.unadapted_gmms, unadapted_gmms=None) if self.unadapted_gmms else self

    def view(self, cepstra: Cepstra, transforms: SpeakerTransforms | None) -> tuple["AcousticModel", FloatArray]:
        """The model and the features for utterances of one speaker, adapted if that speaker has a transform."""
        if transforms and transforms.adapted[cepstra.speakers[0]]:
            return self, self.front_end.apply(cepstra, transforms.matrices)
        return self.speaker_independent, self.front_end.apply(cepstra)

    def align(
        self, features: FloatArray, offsets: IntArray, transcripts: Sequence[IntArray], lexicon: Lexicon
    ) -> Alignments:
        return align(compile_transcripts(transcripts, lexicon), self.hmms, self.gmms.mixtures, features, offsets)

    def scores(
        self, speech: Cepstra, units: Collection[Unit], transforms: SpeakerTransforms | None, device: Device
    ) -> list[Scores]:
        views = (self.view(speech[index : index + 1], transforms) for index in range(len(speech)))
        return [dict.fromkeys(units, model.gmms.log_likelihoods(features, device)) for model, features in views]

    def graph(self, unit: Unit, lexicon: Lexicon, lm: WordModel, phone_silence: float) -> Graph:
        if unit == "words":
            return build_graph(self.hmms, lexicon, lm)
        return build_graph(self.hmms, lexicon.of_phones(phone_silence), lm, of_phones=True)

    def align_speech(
        self, speech: Cepstra, words: Sequence[IntArray], lexicon: Lexicon, transforms: SpeakerTransforms | None
    ) -> Alignments:
        model, features = self.view(speech, transforms)
        return model.align(features, speech.offsets, words, lexicon)
