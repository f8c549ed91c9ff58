"""Every detector, by its name in the configuration."""

from collections.abc import Mapping, Sequence
from typing import Any

from dasr.acts.baselines import Cooccurrence, MaxEnt, NaiveBayes, WordHmm, WordSvm
from dasr.acts.detector import Detector
from dasr.acts.drda import Drda
from dasr.acts.lsa import Lsa
from dasr.acts.network import Network
from dasr.acts.ngram_svm import NgramSvm
from dasr.acts.options import ActOptions, DetectorName
from dasr.acts.phone_svm import PhoneSvm
from dasr.acts.sentence_detector import SentenceDetector

BASELINES: dict[str, type[Detector]] = {
    "naive_bayes": NaiveBayes,
    "cooccurrence": Cooccurrence,
    "word_svm": WordSvm,
    "maxent": MaxEnt,
    "word_hmm": WordHmm,
}


def parameters_of(name: DetectorName, options: ActOptions) -> dict[str, Any]:
    """Keywords, fillers and hypotheses are as for `drda`, in all the detectors that have them."""
    if name in ("phone_svm", "ngram_svm", "network", "encoder", "drda"):
        return getattr(options, name).model_dump()
    if name == "drda_published":
        return options.drda.model_dump() | {"reestimation": 0.0}
    shared = options.drda.model_dump(include=set[str](SentenceDetector.__match_args__))
    if name in ("lsa", "keyword_lsa"):
        plain = {"features": "keywords", "sub_acts": 1} if name == "keyword_lsa" else {}
        return shared | options.lsa.model_dump() | {"max_enumerated": options.drda.max_enumerated} | plain
    return shared


def make_detector(
    name: str, parameters: Mapping[str, Any], classes: Mapping[str, Sequence[str]], n_jobs: int, device: str
) -> Detector:
    if name == "encoder":
        from dasr.acts.encoder import Encoder  # torch takes seconds to import

        detector: Detector = Encoder()
    else:
        papers = {"drda": Drda, "drda_published": Drda, "lsa": Lsa, "keyword_lsa": Lsa, "phone_svm": PhoneSvm}
        detector = (papers | BASELINES | {"ngram_svm": NgramSvm, "network": Network})[name]()
    setting = {"classes": classes, "n_jobs": n_jobs, "device": device}
    return detector.set_params(**parameters, **{key: setting[key] for key in setting.keys() & detector.get_params()})
