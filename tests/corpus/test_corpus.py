import re
import tarfile

import lhotse
import numpy as np
import pytest
import soundfile
from corpora import QUICK, edit_line, json_lines, table

import dasr
from dasr.corpus.utterance import read_utterances


def prepare(corpus, tmp_path, *settings, recipe="custom"):
    dasr.run(recipe, corpus, tmp_path / "new", stop_stage=1, settings=settings)
    return tmp_path / "new/data/manifests"


def write_noise(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.random.default_rng(0).normal(size=8000) / 20, 16000)


def test_lhotse_reads_and_validates_the_manifests(small):
    recordings, supervisions = (
        lhotse.load_manifest(small[1] / f"data/manifests/{kind}_test.jsonl.gz")
        for kind in ("recordings", "supervisions")
    )
    lhotse.validate_recordings_and_supervisions(recordings, supervisions)
    assert {s.id: s.text.split() for s in supervisions} == table(small[0] / "test/text")
    assert supervisions[0].context == "welcome"


def test_order_line_ends_and_tabs_do_not_matter(small, corpus, tmp_path):
    for path in (corpus / "train").iterdir():
        lines = [line.replace(" ", "\t", 1) for line in reversed(path.read_text().splitlines())]
        path.write_bytes(("\ufeff" + " \r\n\r\n".join(lines)).encode())
    assert read_utterances(prepare(corpus, tmp_path), "train") == read_utterances(small[1] / "data/manifests", "train")


def test_missing_sets_are_carved_by_speaker(corpus, tmp_path):
    for name in ("dev", "test"):
        (corpus / name / "wav.scp").unlink()
    folder = prepare(corpus, tmp_path)
    sets = [read_utterances(folder, name) for name in ("train", "dev", "test")]
    speakers = [{utterance.speaker for utterance in utterances} for utterances in sets]
    assert [len(group) for group in speakers] == [6, 1, 1]
    assert len(set.union(*speakers)) == 8
    assert sum(map(len, sets)) == len(table(corpus / "train/text"))


def last_field(value):
    return lambda line: f"{line.rpartition(' ')[0]} {value}"


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("segments", last_field(900), r"segments, line 2: .* ends at 900 s, but .* is [\d.]+ s long"),
        ("segments", last_field(0.01), r"segments, line 2: .* starts at"),
        ("segments", last_field("1,5"), r"segments, line 2: expected"),
        ("segments", lambda line: line.replace(" train_000 ", " nowhere "), 'line 2: the recording "nowhere"'),
        ("text", lambda _: "train_000_01 again", r"text, line 2: .* also on line 1"),
        ("utt2spk", lambda _: "", "segments, line 2: utt2spk gives no speaker"),
        ("utt2dialogue", last_field("first"), "utt2dialogue, line 2: expected"),
        ("wav.scp", last_field("missing.wav"), r"cannot be used(.|\n)*missing.wav is not a file"),
        ("wav.scp", last_field(__file__), "test_corpus.py is not readable audio"),
    ],
)
def test_a_bad_row_is_named_with_its_file_and_line(corpus, tmp_path, file, change, message):
    edit_line(corpus / "train" / file, 2, change)
    with pytest.raises(dasr.UserError, match=message):
        prepare(corpus, tmp_path)


def test_commands_run_only_when_allowed(corpus, tmp_path):
    edit_line(corpus / "dev/wav.scp", 1, lambda line: line.replace(" ", f" touch '{tmp_path}/ran'; cat '", 1) + "' |")
    with pytest.raises(dasr.UserError, match="line 1: this is a shell command"):
        prepare(corpus, tmp_path)
    assert not (tmp_path / "ran").exists()
    assert read_utterances(prepare(corpus, tmp_path, "corpus.allow_commands=true"), "dev")[0].end > 0


def test_odd_test_utterances_all_get_a_line_and_failures_count_as_errors(corpus, work, capsys):
    extra = {
        "wav.scp": "broken missing.wav",
        "segments": "broken broken 0 1\ntiny test_000 0.5 0.51\nfive test_000 0 0.065\nunlabelled test_001 0 -1",
        "utt2spk": "broken b\ntiny t\nfive t\nunlabelled u",
        "text": "broken one two three\ntiny four",
    }
    words = sum(map(len, table(corpus / "test/text").values()))
    for name, lines in extra.items():
        (corpus / "test" / name).write_text((corpus / "test" / name).read_text() + lines + "\n")
    results = dasr.run("custom", corpus, work, settings=QUICK, device="cpu")
    assert "missing.wav is not a file" in capsys.readouterr().err
    best = table(work / "export/test/words/best.txt")
    assert (
        list(best)
        == sorted(table(corpus / "test/segments"))
        == [r["id"] for r in json_lines(work / "export/test/acts.jsonl")]
    )
    assert best["broken"] == best["tiny"] == best["five"] == []
    assert len(best["unlabelled"]) > 10
    assert results["models"]["tri3"]["scores"]["test"]["words"]["tokens"] == words + 4


def test_an4_is_downloaded_and_read(tmp_path):
    source = tmp_path / "an4-revision"
    (source / "etc").mkdir(parents=True)
    (source / "etc/an4.dic").write_text("O OW\n")
    for name, speakers in (("train", "abcde"), ("test", "z")):
        ids = [(speaker, f"{kind}-{speaker}-b") for speaker in speakers for kind in ("an12", "cen3")]
        (source / f"etc/an4_{name}.fileids").write_text("".join(f"x/{s}/{key}\n" for s, key in ids))
        (source / f"etc/an4_{name}.transcription").write_text("".join(f"<s> OH NO </s> ({key})\n" for _, key in ids))
        for speaker, key in ids:
            write_noise(source / f"wav/x/{speaker}/{key}.wav")
    with pytest.raises(dasr.UserError, match=re.compile("could not be downloaded.*--corpus-dir", re.DOTALL)):
        prepare(None, tmp_path, f"corpus.url={(tmp_path / 'an4.tar.gz').as_uri()}", recipe="an4")
    with tarfile.open(tmp_path / "an4.tar.gz", "w:gz") as tar:
        tar.add(source, source.name)
    test = read_utterances(
        prepare(None, tmp_path, f"corpus.url={(tmp_path / 'an4.tar.gz').as_uri()}", recipe="an4"), "test"
    )
    assert [(u.id, u.speaker, u.text, u.act) for u in test] == [
        ("an12-z-b", "z", "O NO", "an"),
        ("cen3-z-b", "z", "O NO", "cen3"),
    ]


def test_librispeech_parts_are_downloaded_and_become_sets(tmp_path):
    parts = {"train-clean-100": "1", "train-other-500": "2", "dev-clean": "3", "dev-other": "4", "test-clean": "5"}
    (tmp_path / "12").mkdir()
    for part, speaker in parts.items():
        chapter = tmp_path / f"LibriSpeech/{part}/{speaker}/9"
        write_noise(chapter / f"{speaker}-9-0.flac")
        (chapter / f"{speaker}-9.trans.txt").write_text(f"{speaker}-9-0 A WORD\n")
        with tarfile.open(tmp_path / f"12/{part}.tar.gz", "w:gz") as tar:
            tar.add(chapter.parents[1], f"LibriSpeech/{part}")
    for corpus in (None, tmp_path / "LibriSpeech"):
        folder = prepare(
            corpus,
            tmp_path,
            f"corpus.url={tmp_path.as_uri()}",
            f"corpus.parts=[{', '.join(parts)}]",
            recipe="librispeech",
        )
        speakers = {
            name: [u.speaker for u in read_utterances(folder, name)] for name in ("train", "dev", "dev-other", "test")
        }
        assert speakers == {"train": ["1", "2"], "dev": ["3"], "dev-other": ["4"], "test": ["5"]}
