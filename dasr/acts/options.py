"""The detectors' options. Their defaults are in the configuration files."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat

from dasr.core.options import Options

Fraction = Annotated[float, Field(ge=0, le=1)]
DrdaFeatures = Literal["keywords", "classes", "partial_sentences", "unweighted_rules", "rules"]
LsaFeatures = Literal["keywords", "rules", "ngrams", "class_ngrams"]
SvmForm = Literal["auto", "exact", "landmarks"]
DetectorName = Literal[
    "drda",
    "phone_svm",
    "ngram_svm",
    "network",
    "encoder",
    "lsa",
    "drda_published",
    "naive_bayes",
    "cooccurrence",
    "word_svm",
    "maxent",
    "keyword_lsa",
    "word_hmm",
]


class DrdaOptions(Options):
    keywords: tuple[str, ...] | None
    keyword_threshold: Fraction
    filler_z: float = Field(le=0)
    max_enumerated: int = Field(ge=0, le=10)
    rule_smoothings: tuple[NonNegativeFloat, ...] = Field(min_length=1)
    entity_smoothing: float = Field(gt=0)
    history_weight: float = Field(ge=0, lt=1)
    use_context: bool
    train_hypotheses: int = Field(ge=1)
    test_hypotheses: int = Field(ge=1)
    features: DrdaFeatures
    reestimation: float = Field(ge=0)


class LsaOptions(Options):
    features: LsaFeatures
    sub_acts: int = Field(ge=1, le=100)
    rank: int = Field(ge=1)


class PhoneSvmOptions(Options):
    max_length: int = Field(ge=1, le=8)
    decay: Fraction
    softness: Fraction
    mark_ends: bool
    length_weight: Fraction
    cost: float = Field(gt=0)
    context_weights: tuple[Fraction, ...] = Field(min_length=1)
    acoustic_scale: float = Field(ge=0)
    train_hypotheses: int = Field(ge=1)
    test_hypotheses: int = Field(ge=1)
    max_strings: int = Field(ge=2, le=30_000)
    form: SvmForm
    landmarks: int = Field(ge=2, le=20_000)
    landmark_cost: float = Field(gt=0)
    lattices: bool


class NgramSvmOptions(Options):
    hypotheses: int = Field(ge=1)
    timing: bool
    cost: float = Field(gt=0)


class NetworkOptions(Options):
    hypotheses: int = Field(ge=1)
    timing: bool
    window: int = Field(ge=0, le=20)
    size: int = Field(ge=2, le=2048)
    epochs: int = Field(ge=1)
    networks: int = Field(ge=1, le=64)


class EncoderOptions(Options):
    model: str
    hypotheses: int = Field(ge=1)
    window: int = Field(ge=0, le=20)
    most_tokens: int = Field(ge=8, le=512)
    epochs: int = Field(ge=1)
    learning_rate: float = Field(gt=0)


class DiscoveryOptions(Options):
    when: Literal["unlabelled", "always", "never"]
    least_clusters: int = Field(ge=2)
    most_clusters: int = Field(ge=2, le=500)
    clusters: int | None = Field(ge=2, le=500)
    names: dict[str, str]


class ActOptions(Options):
    members: tuple[DetectorName, ...] = Field(min_length=1)
    compare: tuple[DetectorName, ...]
    hedge: Fraction
    threshold: Fraction
    left_out: tuple[str, ...]
    folds: int = Field(ge=0, le=100)
    fold_by: Literal["dialogue", "speaker"]
    discovery: DiscoveryOptions
    drda: DrdaOptions
    lsa: LsaOptions
    phone_svm: PhoneSvmOptions
    ngram_svm: NgramSvmOptions
    network: NetworkOptions
    encoder: EncoderOptions

    @property
    def hypotheses(self) -> int:
        """The most that any detector reads of a turn."""
        papers = (max(part.train_hypotheses, part.test_hypotheses) for part in (self.drda, self.phone_svm))
        return max(*papers, self.ngram_svm.hypotheses, self.network.hypotheses, self.encoder.hypotheses)
