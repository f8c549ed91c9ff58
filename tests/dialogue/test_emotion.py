"""Prosody and the emotion models, on made-up sounds."""

import json

import numpy as np
import pytest
import soundfile
from corpora import invoke, json_lines
from scipy.signal import lfilter
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import dasr
from dasr.emotion.classifiers import SVM_COST, Classifier
from dasr.emotion.prosody import NAMES, RATE, prosody

FORMANTS = 600, 1400, 2500, 3600


def vowel(first, last, seconds=1.0):
    """Pulses whose pitch glides, through four resonances."""
    pulses = np.diff(np.floor(np.cumsum(np.geomspace(first, last, int(seconds * RATE)) / RATE)))
    poles = np.exp(np.pi * (-80 + 2j * np.array(FORMANTS)) / RATE)
    samples = lfilter([1], np.poly([*poles, *poles.conj(), 0.97]).real, pulses - pulses.mean())
    return (0.3 * samples / np.abs(samples).max()).astype(np.float32)


def test_prosody_measures_a_known_vowel():
    found = dict(zip(NAMES, prosody(vowel(100, 141.4)), strict=True))
    assert len(found) == 68 and found["voiced share"] > 0.95
    assert (found["pitch mean"], found["pitch slope"]) == pytest.approx((3, 6), abs=0.3)
    assert [found[f"formant {n} median"] for n in (1, 2, 3, 4)] == pytest.approx(FORMANTS, rel=0.06)
    louder = prosody(2 * vowel(100, 141.4))[NAMES.index("intensity mean")]
    assert louder - found["intensity mean"] == pytest.approx(6.02, abs=0.01)


@pytest.mark.parametrize("samples", [np.empty(0), np.zeros(5), np.zeros(9000), np.ones(9000)])
def test_prosody_is_finite_without_speech(samples):
    assert np.isfinite(prosody(samples.astype(np.float32))).all()


def test_the_svm_decides_as_scikit_learns():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=160)
    features = random.normal(size=(160, 5)) * [1, 2, 3, 4, 5] + labels[:, None]
    peer = make_pipeline(StandardScaler(), OneVsRestClassifier(SVC(C=SVM_COST, gamma="auto")))
    ours = Classifier.svm(features[:100], labels[:100], 3).probabilities(features[100:])
    assert ours.argmax(axis=1).tolist() == peer.fit(features[:100], labels[:100]).predict(features[100:]).tolist()


@pytest.mark.parametrize("recipe", ["emodb", "custom"])
def test_a_corpus_with_only_emotions_gets_a_model(tmp_path, recipe):
    (tmp_path / "corpus/train").mkdir(parents=True)
    random, files = np.random.default_rng(0), {"wav.scp": "", "utt2spk": "", "utt2emotion": ""}
    for speaker, number in np.ndindex(5, 6):
        key, pitch = f"0{speaker}a0{number}{'WN'[number % 2]}a", random.uniform(90, 110) * (2, 1)[number % 2]
        soundfile.write(tmp_path / f"corpus/{key}.wav", vowel(pitch, pitch * 1.1, 0.4), RATE)
        for name, value in zip(files, (f"{key}.wav", speaker, ("Anger", "neutral")[number % 2]), strict=True):
            files[name] += f"{key} {value}\n"
    for name, text in files.items():
        (tmp_path / "corpus/train" / name).write_text(text)
    settings = ["emotion.encoder=null", "emotion.leave_speakers_out=true"]
    results = dasr.run(recipe, tmp_path / "corpus", tmp_path / "work", settings=settings, device="cpu")
    assert results["emotion"]["accuracy"]["speakers left out"]["prosody_svm"] > 90
    assert len(json_lines(tmp_path / "work/export/test/emotions.jsonl")) == 6
    done = invoke("emotion", tmp_path / "work/model", tmp_path / "missing.wav", tmp_path / "corpus/00a00Wa.wav")
    row = json.loads(done.stdout)
    assert (done.exit_code, row["emotion"], row["negative"]) == (1, "anger", row["scores"]["anger"])
