"""Training and scoring the emotion models on a corpus."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import LeaveOneGroupOut

from dasr.acts.evaluation import compare
from dasr.core.arrays import FloatArray
from dasr.core.errors import UserError
from dasr.core.files import write_json_lines
from dasr.corpus.audio import AudioError
from dasr.corpus.utterance import Utterance
from dasr.emotion.model import ENCODER, EmotionFeatures, EmotionModel, Feeling
from dasr.emotion.options import EmotionOptions
from dasr.emotion.prosody import RATE, prosody
from dasr.features.speech import read_samples
from dasr.lang.scoring import percent
from dasr.pipeline.emotions import FOLDER
from dasr.pipeline.work import WorkDir

LEFT_OUT = "speakers left out"
MOST_SPEAKERS = 200  # to leave out, one at a time
TIMED = 50  # utterances

Opinions = dict[str, list[Feeling]]  # by classifier


def study_emotions(work: WorkDir, options: EmotionOptions) -> dict[str, Any]:
    folder = work.output(f"model/{FOLDER}")
    if options.encoder:
        from dasr.neural.whisper import copy_whisper

        copy_whisper(options.encoder, folder / ENCODER, "emotion.encoder")
    extractor = EmotionFeatures(folder / ENCODER, work.executor.device.name)
    sets = {name: sorted(work.utterances(name), key=lambda u: u.id) for name in work.corpus["sets"]}
    sets["train"] = [u for u in sets["train"] if u.emotion]
    if len({u.emotion for u in sets["train"]}) < 2:
        raise UserError("The training set has only one emotion, so there is nothing to tell apart.")
    share = _prosody_share(sets["train"][:TIMED])
    features = {
        name: np.array(list(work.executor.map(lambda u: extractor(_samples(u)), own, f"features of {name}")))
        for name, own in sets.items()
    }
    model, evaluation = EmotionModel.train(features["train"], _labels(sets["train"]), options.negative), {}
    for name in work.held_out_sets:
        opinions = _opinions(model, features[name])
        rows = zip(sets[name], list(opinions.values())[-1], strict=True)
        write_json_lines(work.output(f"export/{name}/emotions.jsonl"), ({"id": u.id, **f._asdict()} for u, f in rows))
        if any(u.emotion for u in sets[name]):
            evaluation[name] = _figures(sets[name], opinions, options)
    if options.leave_speakers_out:
        names = [name for name in ("train", "dev", "test") if name in sets]
        everyone = [u for name in names for u in sets[name]]
        evaluation[LEFT_OUT] = _left_out(everyone, np.concatenate([features[name] for name in names]), options)
    model.save(folder, (evaluation.get(LEFT_OUT) or evaluation.get("dev", {})).get("taken_for_negative"))
    accuracy = {name: {k: one["accuracy"] for k, one in own["classifiers"].items()} for name, own in evaluation.items()}
    return {"accuracy": accuracy, "evaluation": evaluation, "prosody_percent_of_audio": share}


def _samples(utterance: Utterance) -> FloatArray:
    """Stage 1 has named the unreadable ones, which count as silence."""
    try:
        return read_samples(utterance, RATE)
    except AudioError:
        return np.empty(0, np.float32)


def _labels(utterances: Sequence[Utterance]) -> list[str]:
    return [u.emotion or "" for u in utterances]


def _opinions(model: EmotionModel, features: FloatArray) -> Opinions:
    return {name: model.feelings(features, name) for name in model.classifiers}


def _prosody_share(utterances: Sequence[Utterance]) -> float:
    """On one thread, once it has compiled."""
    clips = list(map(_samples, utterances))
    prosody(clips[0])
    start = time.thread_time()
    for clip in clips:
        prosody(clip)
    return round(100 * (time.thread_time() - start) * RATE / max(sum(map(len, clips)), 1), 2)


def _left_out(utterances: Sequence[Utterance], features: FloatArray, options: EmotionOptions) -> dict[str, Any]:
    features, utterances = features[[bool(u.emotion) for u in utterances]], [u for u in utterances if u.emotion]
    speakers, labels = [u.speaker for u in utterances], np.array(_labels(utterances))
    if not 2 <= len(set(speakers)) <= MOST_SPEAKERS:
        raise UserError(f"emotion.leave_speakers_out needs 2 to {MOST_SPEAKERS} speakers, not {len(set(speakers))}.")
    order: list[Utterance] = []
    opinions: Opinions = {}
    for rest, held in LeaveOneGroupOut().split(features, groups=speakers):
        model = EmotionModel.train(features[rest], labels[rest].tolist(), options.negative)
        order += [utterances[index] for index in held]
        for name, feelings in _opinions(model, features[held]).items():
            opinions.setdefault(name, []).extend(feelings)
    return _figures(order, opinions, options)


def _figures(utterances: Sequence[Utterance], opinions: Opinions, options: EmotionOptions) -> dict[str, Any]:
    """Intervals resample speakers."""
    known, best = [index for index, u in enumerate(utterances) if u.emotion], list(opinions)[-1]
    truth, speakers = _labels([utterances[i] for i in known]), [utterances[i].speaker for i in known]
    guesses = {name: [feelings[index].emotion for index in known] for name, feelings in opinions.items()}
    figures: dict[str, Any] = {"utterances": len(known), "classifiers": compare(truth, guesses, speakers, best)}
    negative = np.isin(list(map(str.casefold, truth)), list(map(str.casefold, options.negative)))
    seen = np.array([opinions[best][index].negative > 0.5 for index in known])
    if negative.any() and not negative.all():
        figures["valence_accuracy"] = percent(int((seen == negative).sum()), len(known))
        figures["taken_for_negative"] = [round(float(seen[negative == side].mean()), 4) for side in (False, True)]
    return figures
