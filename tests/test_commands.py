import json
import shutil

import numpy as np
import pytest
import soundfile
import soxr
from corpora import demo_turns, edit_line, invoke, json_lines, samples_of, table

import dasr


@pytest.fixture(scope="module")
def model(demo, tmp_path_factory):
    return shutil.copytree(demo[0] / "model", tmp_path_factory.mktemp("moved") / "a model")


@pytest.fixture(scope="module")
def turns():
    return [turn for turn in demo_turns() if turn["split"] == "test" and turn["speaker"] == "m06"][:30]


def test_lone_files_are_recognised_by_a_moved_model(model, turns, tmp_path):
    for turn in turns:
        soundfile.write(tmp_path / f"{turn['id']}.wav", samples_of(turn), 16000)
    rows = [json.loads(line) for line in invoke("recognize", model, *sorted(tmp_path.iterdir())).stdout.splitlines()]
    assert list(rows[0]) == ["id", "start", "end", "text", "phones", "nbest", "act", "scores", "slots"]
    assert [row["id"] for row in rows] == [turn["id"] for turn in turns]
    assert sum(row["text"] == turn["text"] for row, turn in zip(rows, turns, strict=True)) >= 20
    assert sum(row["act"] == turn["act"] for row, turn in zip(rows, turns, strict=True)) >= 26
    assert dasr.Model(model).recognize(tmp_path / f"{turns[3]['id']}.wav")[0].text == rows[3]["text"]


@pytest.mark.parametrize(
    ("name", "rate", "subtype"), [("a.flac", 44100, "PCM_24"), ("é b.wav", 48000, "FLOAT"), ("c.nist", 22050, "PCM_16")]
)
def test_other_rates_formats_and_stereo_give_the_same_words(model, turns, tmp_path, name, rate, subtype):
    soundfile.write(tmp_path / "plain.wav", samples_of(turns[1]), 16000)
    soundfile.write(
        tmp_path / name, np.stack([soxr.resample(samples_of(turns[1]), 16000, rate)] * 2, axis=1), rate, subtype
    )
    plain, other = dasr.Model(model).recognize(tmp_path / "plain.wav", tmp_path / name)
    assert other.text == plain.text != ""


def test_a_long_file_is_cut_at_pauses_and_keeps_its_times(model, turns, tmp_path):
    samples = np.concatenate([samples_of(turn) for turn in turns])
    soundfile.write(tmp_path / "long.wav", samples, 16000)
    parts = dasr.Model(model).recognize(tmp_path / "long.wav")
    assert len(parts) > 1
    assert [part.start for part in parts] + [round(len(samples) / 16000, 2)] == [0] + [part.end for part in parts]
    (tmp_path / "ref").write_text(" ".join(["u", *(turn["text"] for turn in turns)]))
    (tmp_path / "hyp").write_text(" ".join(["u", *(part.text for part in parts)]))
    assert float(invoke("score", tmp_path / "ref", tmp_path / "hyp").stdout.split()[1]) < 10


def test_bad_audio_is_named_and_the_rest_goes_on(model, tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    for samples in (0, 400, 1040, 16000):
        soundfile.write(tmp_path / f"silent{samples}.wav", np.zeros(samples), 16000)
    result = invoke("recognize", model, *tmp_path.iterdir(), tmp_path / "absent.wav")
    assert result.exit_code == 1
    assert "text.wav is not readable audio" in result.stderr
    assert "absent.wav is not a file" in result.stderr
    assert [json.loads(line)["text"] for line in result.stdout.splitlines()] == [""] * 4
    assert "NaN" not in result.stdout


def test_a_model_with_pickled_or_damaged_arrays_is_refused(model, tmp_path):
    broken = shutil.copytree(model, tmp_path / "model")
    np.savez(broken / "lexicon.npz", words=np.array([print], object))
    assert "lexicon.npz is missing or damaged" in invoke("recognize", broken, "x.wav").stderr
    (broken / "model.json").write_text('{"format": 99}')
    assert "has format 99" in invoke("recognize", broken, "x.wav").stderr


def test_decoding_a_data_directory_gives_the_runs_own_export(small, tmp_path):
    corpus, work = small
    shutil.copytree(corpus / "test", tmp_path / "data", ignore=shutil.ignore_patterns("text"))
    assert invoke("decode", work / "model", tmp_path / "data", "-o", tmp_path / "out").exit_code == 0
    for unit in ("words", "phones"):
        ours, runs = tmp_path / "out" / unit, work / "export/test" / unit
        assert {path.name for path in ours.iterdir()} == {path.name for path in runs.iterdir()}
        assert all((ours / name).read_text() == (runs / name).read_text() for name in ("best.ctm", "info.json"))
    assert json_lines(tmp_path / "out/acts.jsonl") == json_lines(work / "export/test/acts.jsonl")
    assert (
        "is not an empty folder" in invoke("decode", work / "model", tmp_path / "data", "-o", tmp_path / "out").stderr
    )


def test_decoding_files_cuts_the_long_ones_and_names_the_bad_ones(model, turns, tmp_path):
    samples = np.concatenate([samples_of(turn) for turn in 2 * turns])
    soundfile.write(tmp_path / "a call.wav", samples, 16000)
    soundfile.write(tmp_path / "short.flac", samples_of(turns[1]), 16000)
    (tmp_path / "bad.wav").write_text("not audio")
    result = invoke("decode", model, *sorted(tmp_path.iterdir()), "-o", tmp_path / "out")
    assert result.exit_code == 1
    assert "bad.wav is not readable audio" in result.stderr
    *parts, bad, short = dasr.open_lattices(tmp_path / "out/words")
    (alone,) = dasr.Model(model).recognize(tmp_path / "short.flac")
    assert (bad.tokens(), short.id, short.tokens()) == ([], "short", alone.text.split())
    assert len(parts) > 2
    assert {part.origin.recording for part in parts} == {"a_call"}
    assert parts[-1].best()[-1].end == pytest.approx(len(samples) / 16000, abs=1)


def test_alignment_gives_the_decoders_word_times_and_lists_what_fails(model, demo, corpus, tmp_path):
    edit_line(corpus / "test/text", 1, lambda line: line + " and so on" * 99)
    edit_line(corpus / "test/text", 2, lambda line: f"{line}ish")
    assert invoke("align", model, corpus / "test", tmp_path / "out").exit_code == 0
    texts = list(table(corpus / "test/text").items())
    assert list(table(tmp_path / "out/failed.txt")) == [texts[0][0]]
    aligned, decoded = (
        [line.split() for line in path.read_text().splitlines()]
        for path in (tmp_path / "out/words.ctm", demo[0] / "export/test/words/best.ctm")
    )
    assert [row[4] for row in aligned] == [word for _, words in texts[1:] for word in words]
    close = [
        any(a[0] == d[0] and a[4] == d[4] and abs(float(a[2]) - float(d[2])) < 0.035 for d in decoded) for a in aligned
    ]
    assert np.mean(close) > 0.9
    grid = (tmp_path / f"out/textgrids/{texts[1][0]}.TextGrid").read_text()
    assert f'text = "{texts[1][1][-1]}"' in grid
    assert 'name = "phones"' in grid


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--recipe", "an5"], 'no recipe "an5". Did you mean "an4"?'),
        (["--set", "mono.iteratons=3"], 'Did you mean "mono.iterations"?'),
        (["--set", "mono.iterations=many"], "--set mono.iterations=many: mono.iterations is 'many'"),
        (["--set", "beam"], "expected KEY=VALUE"),
        (["--set", "train.last=mono", "--set", "decode.model=tri2"], "trains only mono"),
        (["--recipe", "an4", "--corpus-dir", "nowhere"], "nowhere does not exist"),
        (["--recipe", "an4", "--corpus-dir", "."], "is not the AN4 corpus"),
        (["--recipe", "custom"], "--corpus-dir"),
        (["--recipe", "mine"], 'recipe.yaml, line 4: there is no option "lm.ordr"'),
    ],
)
def test_mistakes_get_a_message_and_no_traceback(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/recipe.yaml").write_text("# ordr: a comment\nlm:\n  phone_order: 2\n  ordr: 2\n")
    result = invoke("run", *arguments)
    assert result.exit_code == 1
    assert message in result.stderr
    assert result.stdout == ""
