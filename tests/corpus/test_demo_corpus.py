"""The synthetic demo corpus as committed, and its generator."""

import csv
import importlib
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from types import ModuleType

import numpy as np
import pocketsphinx
import pytest
import soundfile
import yaml

DEMO = Path(__file__).resolve().parents[2] / "recipes" / "demo"
CORPUS = DEMO / "corpus"

Rows = list[dict[str, str]]
Importer = Callable[[str], ModuleType]


@pytest.fixture(scope="module")
def rows() -> Rows:
    with (CORPUS / "turns.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.fixture
def generator(monkeypatch: pytest.MonkeyPatch) -> Importer:
    """Import the generator's modules, which lie beside a script and in no package."""
    monkeypatch.syspath_prepend(DEMO / "generator")
    return importlib.import_module


def spoken(rows: Rows, split: str | None = None) -> Rows:
    return [row for row in rows if row["role"] == "user" and split in (None, row["split"])]


def distinct(rows: Rows, column: str) -> set[str]:
    return {row[column] for row in rows}


def words(rows: Rows) -> list[str]:
    return [word for row in rows for word in row["text"].split()]


def test_audio_fits_the_size_cap() -> None:
    assert 0 < sum(path.stat().st_size for path in (CORPUS / "audio").iterdir()) <= 4_800_000


def test_every_split_has_all_of_at_least_fifteen_acts(rows: Rows) -> None:
    acts = distinct(spoken(rows), "act")
    assert len(acts) >= 15
    for split in ("train", "dev", "test"):
        assert distinct(spoken(rows, split), "act") == acts


def test_a_dozen_voices_are_disjoint_between_splits(rows: Rows, generator: Importer) -> None:
    voices = {each.name: each.voice for _, speakers in generator("plan").load_splits().values() for each in speakers}
    used = [{voices[row["speaker"]] for row in spoken(rows, split)} for split in ("train", "dev", "test")]
    assert [len(split) for split in used] == [8, 2, 2]
    assert len(set.union(*used)) == 12


@pytest.mark.parametrize("split", ["dev", "test"])
def test_held_out_sentences_are_new_but_their_words_are_not(rows: Rows, split: str) -> None:
    train, held_out = spoken(rows, "train"), spoken(rows, split)
    sentences, vocabulary = distinct(train, "text"), set(words(train))
    assert np.mean([row["text"] not in sentences for row in held_out]) >= 0.7
    assert np.mean([word in vocabulary for word in words(held_out)]) >= 0.99


def test_words_and_entities_are_in_cmudict(rows: Rows) -> None:
    dictionary = Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict")).read_text(encoding="utf-8")
    classes = yaml.safe_load((CORPUS / "classes.yaml").read_text(encoding="utf-8"))
    entity_words = {word for phrases in classes.values() for phrase in phrases for word in phrase.split()}
    assert {*words(spoken(rows)), *entity_words} - {line.split()[0] for line in dictionary.splitlines()} == set()


def test_no_system_act_gives_away_the_next_user_act(rows: Rows) -> None:
    following: dict[str, Counter[str]] = defaultdict(Counter)
    for previous, row in pairwise(rows):
        if row["role"] == "user":
            following[previous["act"]][row["act"]] += 1
    assert max(max(acts.values()) / acts.total() for acts in following.values()) < 0.75


def test_ids_sort_in_spoken_order(rows: Rows) -> None:
    for split in distinct(rows, "split"):
        ids = [row["id"] for row in rows if row["split"] == split]
        assert ids == sorted(set(ids))


def test_user_turns_lie_within_their_files_and_system_turns_have_no_audio(rows: Rows) -> None:
    files = {f"audio/{path.name}": soundfile.info(path) for path in (CORPUS / "audio").iterdir()}
    assert set(files) == distinct(spoken(rows), "audio")
    assert {(info.samplerate, info.channels, info.subtype) for info in files.values()} == {(16000, 1, "OPUS")}
    for row in rows:
        if row["role"] == "user":
            assert 0 <= float(row["start"]) < float(row["end"]) <= files[row["audio"]].duration
        else:
            assert row["audio"] == row["start"] == row["end"] == ""


def test_the_default_seed_alone_gives_the_committed_text(rows: Rows, generator: Importer) -> None:
    plan, domain = generator("plan"), generator("domain").load_domain()

    def text(seed: int) -> Rows:
        return [row for each in plan.plan_corpus(domain, seed) for row in generator("corpus_files").text_rows(each)]

    committed = [{key: row[key] for key in row if key not in ("audio", "start", "end")} for row in rows]
    assert text(plan.SEED) == committed
    assert text(plan.SEED + 1) != committed
    assert yaml.safe_load((CORPUS / "classes.yaml").read_text(encoding="utf-8")) == domain.classes


@pytest.mark.skipif(shutil.which("espeak-ng") is None, reason="speaking a dialogue needs espeak-ng")
def test_recordings_are_reproducible_unclipped_and_never_silent(generator: Importer) -> None:
    dialogue = next(generator("plan").plan_corpus(generator("domain").load_domain()))
    record = generator("make_corpus").record
    for first, second in zip(record(dialogue, 1), record(dialogue, 1), strict=True):
        np.testing.assert_array_equal(first, second)
        assert np.abs(first).max() < 1
        assert first.reshape(-1, 160).std(axis=1).min() > 1e-4
