"""Tables, lhotse manifests, lhotse's corpora, HarperValleyBank's layout, and a reader of one's own."""

import csv
import json

import lhotse
import numpy as np
import pytest
import soundfile
from corpora import DEMO, QUICK, demo_turns, invoke, outputs, table

import dasr
from dasr.corpus.utterance import read_utterances


def prepared(recipe, corpus, work, *settings):
    results = dasr.run(recipe, corpus, work, stop_stage=1, settings=settings)
    return {name: read_utterances(work / "data/manifests", name) for name in results["sets"]}


def noise(path, seconds=0.5, rate=16000):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.random.default_rng(0).normal(size=int(seconds * rate)) / 20, rate)


def as_table(kaldi, folder):
    ids = {key for name in ("train", "dev", "test") for key in table(kaldi / name / "utt2act")}
    rows = [turn | {"audio": turn["audio"] and DEMO / turn["audio"]} for turn in demo_turns() if turn["id"] in ids]
    with (folder / "utterances.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(rows)


def as_lhotse(kaldi, folder, cuts=False):
    """Written by lhotse itself."""
    for name in ("train", "dev", "test"):
        segments, acts, places = (table(kaldi / name / file) for file in ("segments", "utt2act", "utt2dialogue"))
        texts, speakers, keys = table(kaldi / name / "text"), table(kaldi / name / "utt2spk"), list(acts)
        recordings = lhotse.RecordingSet(
            [lhotse.Recording.from_file(path, key) for key, (path,) in table(kaldi / name / "wav.scp").items()]
        )
        supervisions = lhotse.SupervisionSet(
            [
                lhotse.SupervisionSegment(
                    *(key, recording, float(start), float(end) - float(start)),
                    text=" ".join(texts[key]),
                    speaker=speakers[key][0],
                    custom={"act": acts[key][0], "context": acts[keys[keys.index(key) - 1]][0], "role": "user"}
                    | {"dialogue": places[key][0]},
                )
                for key, (recording, start, end) in segments.items()
            ]
        )
        if cuts:
            every = lhotse.CutSet.from_manifests(recordings, supervisions)
            every.trim_to_supervisions(keep_overlapping=False).to_file(folder / f"demo_cuts_{name}.jsonl.gz")
        else:
            recordings.to_file(folder / f"demo_recordings_{name}.jsonl.gz")
            supervisions.to_file(folder / f"demo_supervisions_{name}.json")


@pytest.mark.parametrize("form", ["table", "lhotse"])
def test_a_table_and_lhotse_manifests_give_the_results_of_kaldi_directories(small, work, tmp_path, form):
    (as_table if form == "table" else as_lhotse)(small[0], tmp_path)
    dasr.run("custom", tmp_path, work, settings=QUICK, device="cpu")
    assert outputs(work) == outputs(small[1])


def test_cuts_are_read_in_their_recordings_time(small, tmp_path):
    as_lhotse(small[0], tmp_path, cuts=True)
    found, given = (
        prepared("custom", tmp_path, tmp_path / "work")["dev"],
        read_utterances(small[1] / "data/manifests", "dev"),
    )
    assert [(u.id, u.text, u.audio) for u in found] == [(u.id, u.text, u.audio) for u in given]
    assert [u.start for u in found] == pytest.approx([u.start for u in given], abs=1e-3)


def test_every_bad_line_of_a_manifest_is_named_and_no_command_runs(tmp_path):
    def recording(key, kind, source):
        return json.dumps({"id": key, "sources": [{"type": kind, "channels": [0], "source": source}]})

    noise(tmp_path / "a.wav")
    lines = [
        recording("a", "file", "a.wav"),
        recording("b", "command", f"touch {tmp_path}/ran"),
        recording("c", "url", ""),
    ]
    (tmp_path / "recordings.jsonl").write_text("\n".join(lines))
    rows = [{"id": "1", "recording_id": key, "start": 0, "duration": 9} for key in "ad"] + [{"id": "2"}]
    (tmp_path / "supervisions.jsonl").write_text("\n".join([*map(json.dumps, rows), "{"]))
    with pytest.raises(dasr.UserError, match="6 problem") as error:
        prepared("custom", tmp_path, tmp_path / "work")
    for cause in (
        "2: this is a shell",
        '3: the audio of "c"',
        '1: "1" ends at 9',
        '2: the recording "d"',
        "3: it lacks",
    ):
        assert f".jsonl, line {cause}" in str(error.value)
    assert not (tmp_path / "ran").exists()


def test_spaces_around_a_manifests_labels_make_no_new_labels(tmp_path):
    custom = [{"act": "greet", "emotion": "happy"}, {"act": " greet ", "emotion": "Happy "}] * 10
    rows = [
        {"id": f"u{n}", "recording_id": f"u{n}", "start": 0, "duration": 1, "text": "hi", "custom": own}
        for n, own in enumerate(custom)
    ]
    (tmp_path / "supervisions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    sets = prepared("custom", tmp_path, tmp_path / "work")
    assert {(u.act, u.emotion) for own in sets.values() for u in own} == {("greet", "happy")}


def test_a_corpus_of_lhotses_is_prepared_by_name(tmp_path):
    for number in range(60):
        noise(tmp_path / f"yesno/{'_'.join(f'{number:08b}')}.wav", rate=8000)
    sets = prepared("lhotse", tmp_path / "yesno", tmp_path / "work", "corpus.name=yesno")
    assert {name: len(own) for name, own in sets.items()} == {"dev": 3, "test": 30, "train": 27}
    assert sets["test"][0].text == "NO NO NO NO NO NO NO YES"
    for settings, message in [
        (["corpus.name=yesnoo"], 'Did you mean "yesno"'),
        (["corpus.name=yesno", "corpus.arguments={ulr: x}"], 'takes no "ulr"'),
        (["corpus.name=yesno"], "lhotse could not prepare yesno"),
    ]:
        with pytest.raises(dasr.UserError, match=message):
            prepared("lhotse", tmp_path, tmp_path / "work", *settings)


def test_harper_valleys_layout(tmp_path):
    data = tmp_path / "corpus/data"
    for folder in ("transcript", "metadata"):
        (data / folder).mkdir(parents=True)
    turns = [("agent", "hello", ["gridspace_greeting"]), ("caller", "my card [noise]", ["gridspace_b", "gridspace_a"])]
    for call in range(10):
        segments = [
            {"index": index, "speaker_role": role, "human_transcript": text, "transcript": "wrong", "dialog_acts": acts}
            | {
                "offset_ms": 500 * index,
                "start_ms": 0,
                "duration_ms": 400,
                "emotion": {"neutral": 0.3, "positive": 0.6},
            }
            for index, (role, text, acts) in enumerate(turns, 1)
        ]
        (data / f"transcript/c{call}.json").write_text(json.dumps(segments))
        (data / f"metadata/c{call}.json").write_text(
            json.dumps({"agent": {"speaker_id": 1}, "caller": {"speaker_id": 2}})
        )
        for role in ("agent", "caller"):
            noise(data / f"audio/{role}/c{call}.wav", 2, 8000)
    sets = prepared("harper_valley", data.parent, tmp_path / "work")
    assert [len(sets[name]) for name in ("train", "dev", "test")] == [16, 2, 2]
    assert [(u.speaker, u.start, u.act, u.emotion, u.audio.location.split("/")[-2]) for u in sets["test"]] == [
        ("1", 0.5, "greeting", "positive", "agent"),
        ("2", 1.0, "a+b", "positive", "caller"),
    ]
    agent, caller = prepared("harper_valley", data.parent, tmp_path / "work", "corpus.known_roles=[agent]")["test"]
    assert (agent.act, caller.context, caller.text) == (None, "greeting", "my card [noise]")
    (data / "metadata/c3.json").unlink()
    with pytest.raises(dasr.UserError, match=r"c3\.json: this call or its metadata is damaged"):
        prepared("harper_valley", data.parent, tmp_path / "work")


def test_a_new_recipe_runs_from_anywhere_with_its_own_reader_and_step(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for speaker in "abcdef":
        noise(tmp_path / f"corpus/{speaker}/one.wav")
        (tmp_path / f"corpus/{speaker}/one.txt").write_text("hello\nthere\n")
    assert "Did you mean" in invoke("new-recipe", "mine", "--step", "04_train").stderr
    assert invoke("new-recipe", "mine", "--step", "01_summarise_corpus").exit_code == 0
    assert "not an empty folder" in invoke("new-recipe", "mine").stderr
    step = tmp_path / "mine/01_summarise_corpus.py"
    step.write_text(step.read_text().replace('{"sets": sets}', '{"sets": sets, "mine": True}'))
    assert prepared("mine", "corpus", tmp_path / "work", "corpus.reader=my_corpus")["dev"][0].text == "hello there"
    assert json.loads((tmp_path / "work/results.json").read_text())["mine"]
