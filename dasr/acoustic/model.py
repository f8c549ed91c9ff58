"""A GMM-HMM acoustic model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dasr.acoustic.gmm import Gmms
from dasr.core.arrays import BoolArray, FloatArray, IntArray
from dasr.core.files import Stored
from dasr.features.cepstra import Cepstra
from dasr.features.front_end import FrontEnd
from dasr.lang.lexicon import Lexicon
from dasr.search.aligner import align
from dasr.search.alignment import Alignments
from dasr.search.hmm import Hmms
from dasr.search.transcript_graph import compile_transcripts


@dataclass(frozen=True, eq=False)
class SpeakerTransforms(Stored):
    """An affine map of each speaker's features, as [A b]. A speaker with too little speech keeps the identity."""

    matrices: FloatArray
    adapted: BoolArray

    @classmethod
    def of(cls, matrices: Sequence[FloatArray | None], size: int) -> "SpeakerTransforms":
        filled = [np.eye(size, size + 1) if matrix is None else matrix for matrix in matrices]
        adapted = np.array([matrix is not None for matrix in matrices], bool)
        return cls(np.array(filled, np.float32).reshape(-1, size, size + 1), adapted)

    def of_speaker(self, speaker: int) -> FloatArray | None:
        return self.matrices[speaker] if self.adapted[speaker] else None


@dataclass(frozen=True, eq=False)
class AcousticModel(Stored):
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
