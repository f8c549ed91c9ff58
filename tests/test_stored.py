"""Tiny models that dasr 0.3.0 trained on synthetic sounds still answer as they did. `stored/` is never rewritten."""

import json
from pathlib import Path

import pytest
import soundfile
from corpora import demo_turns, samples_of

import dasr

STORED = Path(__file__).with_name("stored")
TYPED = "hello", "how much is a ticket", "the zoo", "thanks, goodbye"


@pytest.fixture
def clip(tmp_path):
    (turn,) = (turn for turn in demo_turns() if turn["id"] == "test_000_13")
    soundfile.write(tmp_path / "a.wav", samples_of(turn), 16000)
    return tmp_path / "a.wav"


def then(name):
    return json.loads((STORED / "answers.json").read_text())[name]


@pytest.mark.parametrize("name", ["gmm", "hybrid"])
def test_a_recogniser(name, clip):
    (heard,) = dasr.Model(STORED / name).recognize(clip)
    assert [heard.text, heard.act] == then(name)


def test_an_emotion_model(clip):
    assert dasr.Emotions(STORED / "emotion").of_file(clip).scores == pytest.approx(then("emotion"), abs=1e-3)


def test_a_dialogue_manager():
    chat = dasr.Chat(STORED / "hybrid")
    assert [chat.say(text).text for text in TYPED] == then("dialogue")
