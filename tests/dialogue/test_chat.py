"""`dasr chat`, with the demo's model."""

import json

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from corpora import demo_turns, invoke, samples_of

import dasr
from dasr.cli import main


@pytest.fixture
def model(demo):
    return demo[0] / "model"


def test_the_demos_manager_serves_its_simulated_user(demo):
    assert demo[1]["dialogue"]["systems"]["affective"]["success"] > 85


def test_a_typed_dialogue(model):
    typed = "hello\nhow much is a ticket\nthe zoo\nand when does it open\nthanks, goodbye\nnever read\n"
    done = CliRunner().invoke(main, ["chat", str(model), "--explain"], typed, catch_exceptions=False)
    replies = [line for line in done.stdout.splitlines() if line.startswith("System:")]
    wanted = ["Welcome", "would you like to know", "Which sight", "fifteen dollars", "zoo is open", "Goodbye"]
    assert [text for text, reply in zip(wanted, replies, strict=True) if text not in reply] == []
    assert "  act:       query_ticket" in done.stdout and "zoo (accept)" in done.stdout


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("", "did not catch"),
        ("?!", "did not catch"),
        ("blarg flump zxcv", "know only about"),
        ("who won the football match yesterday", "know only about"),
    ],
)
def test_silence_gibberish_and_other_topics(model, text, reply):
    assert reply in dasr.Chat(model).say(text).text


def test_a_spoken_dialogue(model, tmp_path):
    (turn,) = (turn for turn in demo_turns() if turn["id"] == "test_000_11")
    for name, samples in ("silence", np.zeros(8000)), ("asked", samples_of(turn)):
        soundfile.write(tmp_path / f"{name}.wav", samples, 16000)
    done = invoke("chat", model, tmp_path / "silence.wav", tmp_path / "asked.wav", "--json")
    silence, asked = map(json.loads, done.stdout.splitlines())
    assert "did not catch" in silence["text"]
    assert (asked["act"], asked["belief"]["spot"][0]) == ("query_opening", "lighthouse")


def test_a_model_without_a_manager_is_refused(small):
    with pytest.raises(dasr.UserError, match="no dialogue manager"):
        dasr.Chat(small[1] / "model")
