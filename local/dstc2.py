"""The second Dialog State Tracking Challenge (Henderson, Thomson and Williams, 2014): recogniser output, no audio."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dasr.core.errors import UserError
from dasr.core.files import numbered_lines, read_json
from dasr.corpus.download import fetch_archive
from dasr.corpus.manifests import Corpus, to_manifests
from dasr.corpus.options import CorpusOptions
from dasr.corpus.utterance import NO_AUDIO, Slot, Utterance
from dasr.lang.text import BEGIN, END, EPSILON

URL = "https://github.com/matthen/dstc/releases/download/v1"
LEAST_POSTERIOR = 1e-3  # of a word in a confusion network


def download(folder: Path, options: CorpusOptions) -> Path:
    for part in ("dstc2_traindev", "dstc2_test"):
        fetch_archive(f"{options.url or URL}/{part}.tar.gz", folder / part)
    return folder


def prepare(folder: Path, options: CorpusOptions) -> Corpus:
    """Without a test list, the dev list is the test set. `corpus.parts=[cnet]` reads the offline confusion networks."""
    if options.parts not in (None, ["cnet"]):
        raise UserError("corpus.parts: for DSTC2 this is null, for the live N-best lists, or [cnet].")
    configs = [path for pattern in ("", "*/") for path in folder.glob(f"{pattern}scripts/config")]
    lists = {path.stem.removeprefix("dstc2_"): path for config in configs for path in config.glob("dstc2_*.flist")}
    ontology = next((path for config in configs for path in config.glob("ontology_dstc2.json")), None)
    if "train" not in lists or not ontology:
        raise UserError(f"{folder} is not DSTC2: it lacks scripts/config/dstc2_train.flist or ontology_dstc2.json.")
    if "test" not in lists and "dev" in lists:
        lists["test"] = lists.pop("dev")
    files, sets, hypotheses = [ontology, *lists.values()], {}, {}
    for name in lists.keys() & {"train", "dev", "test"}:
        sets[name] = list[Utterance]()
        for _, call in numbered_lines(lists[name]):
            paths = [lists[name].parents[2] / "data" / call / file for file in ("log.json", "label.json")]
            files += paths
            try:
                for utterance, heard in _turns(paths[0], paths[1], cnet=bool(options.parts)):
                    sets[name].append(utterance)
                    hypotheses[utterance.id] = heard
            except (LookupError, TypeError, ValueError) as error:
                raise UserError(f"{paths[0].parent} is not a whole DSTC2 call: {error!r}") from error
    return Corpus(to_manifests(sets), files, classes=read_json(ontology)["informable"], hypotheses=hypotheses)


def _turns(log_path: Path, label_path: Path, cnet: bool) -> Iterator[tuple[Utterance, dict[str, Any]]]:
    log = read_json(log_path)
    for turn, label in zip(log["turns"], read_json(label_path)["turns"], strict=True):
        key, meaning, prompt = f"{log['session-id']}_{turn['turn-index']}", label["semantics"]["json"], turn["output"]
        utterance = Utterance(
            key,
            log["session-id"],
            NO_AUDIO,
            log["caller-id"],
            label["transcription"],
            act=_act(meaning),
            context=_act(prompt["dialog-acts"]),
            dialogue=log["session-id"],
            turn=turn["turn-index"],
            origin=str(log_path),
            slots=_slots(meaning),
            context_slots=_slots(prompt["dialog-acts"]),
        )
        heard = turn["input"]
        yield utterance, _network(heard["batch"]["cnet"]) if cnet else _list(heard["live"]["asr-hyps"])


def _act(acts: list[dict[str, Any]]) -> str:
    return "+".join(sorted({act["act"] for act in acts})) or "null"


def _slots(acts: list[dict[str, Any]]) -> tuple[Slot, ...]:
    return tuple(Slot(act["act"], *map(str, pair)) for act in acts for pair in act["slots"] or [()])


def _list(hypotheses: list[dict[str, Any]]) -> dict[str, Any]:
    best = max((one["score"] for one in hypotheses), default=0)
    return {
        "hypotheses": [{"tokens": h["asr-hyp"].split(), "posterior": math.exp(h["score"] - best)} for h in hypotheses]
    }


def _network(bins: list[dict[str, Any]]) -> dict[str, Any]:
    kept = []
    for one in bins:
        words: dict[str, float] = {}
        for arc in one["arcs"]:
            word = EPSILON if arc["word"] in ("!null", BEGIN, END) else arc["word"]
            if (posterior := math.exp(arc["score"])) >= LEAST_POSTERIOR:
                words[word] = min(words.get(word, 0) + posterior, 1)
        if words.keys() - {EPSILON}:
            kept.append({"tokens": words})
    return {"bins": kept}
