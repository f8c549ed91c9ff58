"""What goes wrong with real corpora."""

import json

import numpy as np
import pytest
import soundfile
import soxr
from corpora import QUICK, demo_turns, edit_line, invoke, samples_of, table

import dasr
from dasr.corpus.utterance import read_utterances
from dasr.lang.numbers import spell_numbers


@pytest.fixture(scope="module")
def turns():
    return [turn for turn in demo_turns() if turn["split"] == "test" and turn["speaker"] == "m06"][:4]


def prepare(corpus, tmp_path, name="train"):
    dasr.run("custom", corpus, tmp_path / "new", stop_stage=1)
    return read_utterances(tmp_path / "new/data/manifests", name)


def append(path, lines):
    path.write_text(path.read_text() + lines + "\n")


def test_all_problems_are_reported_at_once(corpus, tmp_path):
    edit_line(corpus / "train/segments", 2, lambda line: f"{line}x")
    edit_line(corpus / "train/text", 4, lambda line: "")
    edit_line(corpus / "dev/segments", 1, lambda line: f"{line.rpartition(' ')[0]} 900")
    edit_line(corpus / "test/wav.scp", 1, lambda line: f"{line}.gone")
    append(corpus / "test/utt2act", "test_000_00 again")
    append(corpus / "dev/segments", f"{'x' * 201} dev_000 0 1")
    with pytest.raises(dasr.UserError) as error:
        prepare(corpus, tmp_path)
    for cause in (
        "line 2: expected",
        "has no transcript",
        "ends at 900",
        ".gone is not",
        "is also on line 1",
        "200 bytes",
    ):
        assert cause in str(error.value)


def test_the_summary_counts_unknown_words_and_warns_of_leaks(corpus, tmp_path, capsys):
    edit_line(corpus / "train/text", 1, lambda line: f"{line} Zorblat, Zorblat, [noise]")
    append(corpus / "test/wav.scp", f"again {table(corpus / 'train/wav.scp')['train_000'][0]}")
    append(corpus / "test/segments", "leak again 0 1")
    append(corpus / "test/utt2spk", f"leak {next(iter(table(corpus / 'train/utt2spk').values()))[0]}")
    results = dasr.run("custom", corpus, tmp_path / "new", stop_stage=1)
    assert [own["unknown_words"] for own in results["sets"].values()] == [0, 0, 2]
    said = capsys.readouterr().err
    for part in ('1 speaker(s) of "test"', '1 recording(s) of "test"', "hours  speakers  acts", "Zorblat (2)"):
        assert part in said


def test_a_segment_just_past_its_recording_is_clipped_and_odd_ids_stay_in_the_work_folder(corpus, work, small):
    length = soundfile.info(table(corpus / "test/wav.scp")["test_000"][0]).duration
    ids = ["1_2", "13_1", "../../up", "é/中"]
    append(corpus / "test/segments", "\n".join(f"{key} test_000 {length - 2} {length + 0.005}" for key in ids))
    append(corpus / "test/utt2spk", "\n".join(f"{key} odd" for key in ids))
    append(corpus / "test/text", "\n".join(f"{key} goodbye" for key in ids))
    dasr.run("custom", corpus, work, stop_stage=9, nj=40, settings=[*QUICK, "decode.train_utterances=2"], device="cpu")
    assert {round(u.end, 6) for u in read_utterances(work / "data/manifests", "test") if u.id in ids} == {
        round(length, 6)
    }
    assert set(ids) < table(work / "export/test/words/best.txt").keys()
    dasr.align(small[1] / "model", corpus / "test", work / "aligned")
    assert (work / "aligned/textgrids/..%2F..%2Fup.TextGrid").exists()
    assert sorted(path.name for path in work.parent.iterdir()) == ["corpus", "work"]


def test_a_transcript_of_other_audio_heads_the_suspects(corpus, tmp_path):
    key = list(table(corpus / "train/text"))[5]
    edit_line(corpus / "train/text", 6, lambda _: f"{key} fish should choose these huge shoes")
    dasr.run("custom", corpus, tmp_path / "new", stop_stage=5, settings=[*QUICK, "train.last=tri1"], device="cpu")
    assert key in list(table(tmp_path / "new/exp/tri1/model/suspects.txt"))[:3]


@pytest.mark.parametrize(
    ("name", "rate", "subtype"), [("a.wav", 8000, "ULAW"), ("b.mp3", 44100, None), ("c.ogg", 48000, "OPUS")]
)
def test_telephone_and_compressed_audio_is_read_and_resampled(demo, turns, tmp_path, name, rate, subtype):
    samples = samples_of(turns[1])
    soundfile.write(tmp_path / name, soxr.resample(samples, 16000, rate), rate, subtype)
    (heard,) = dasr.Model(demo[0] / "model").recognize(tmp_path / name)
    assert heard.end == pytest.approx(len(samples) / 16000, abs=0.1)
    assert heard.act == turns[1]["act"] if rate > 8000 else heard.text


def test_a_calls_two_sides_are_decoded_apart_and_two_microphones_together(demo, turns, tmp_path):
    one, other = samples_of(turns[1]), samples_of(turns[2])
    soundfile.write(tmp_path / "call.wav", np.c_[np.r_[one, 0 * other], np.r_[0 * one, other]], 16000)
    soundfile.write(tmp_path / "room.wav", np.c_[one, 0.5 * np.roll(one, 40)], 16000)
    files = tmp_path / "call.wav", tmp_path / "room.wav"
    rows = [json.loads(line) for line in invoke("recognize", demo[0] / "model", *files).stdout.splitlines()]
    assert [(row["id"], row.get("channel")) for row in rows] == [("call", 0), ("call", 1), ("room", None)]
    assert [row["act"] for row in rows[:2]] == [turns[1]["act"], turns[2]["act"]]
    dasr.decode_audio(demo[0] / "model", *files, out=tmp_path / "out")
    places = table(tmp_path / "out/words/utt2ctm")
    assert [(key[:6], *place[:2]) for key, place in places.items()] == [
        ("call-A", "call", "1"),
        ("call-B", "call", "2"),
        ("room", "room", "1"),
    ]
    assert rows[1]["start"] == pytest.approx(len(one) / 16000, abs=0.5)


def test_an_hour_without_segments_is_cut_at_pauses_and_one_with_a_transcript_is_refused(corpus, tmp_path):
    second = np.random.default_rng(0).integers(-3000, 3000, 8000, np.int16)
    soundfile.write(tmp_path / "hour.wav", np.tile(np.r_[np.tile(second, 19), 0 * second], 180), 8000)
    (corpus / "test_long").mkdir()
    (corpus / "test_long/wav.scp").write_text(f"hour {tmp_path}/hour.wav\n")
    parts = prepare(corpus, tmp_path, "test_long")
    assert [0, *(part.end for part in parts)] == pytest.approx([*(part.start for part in parts), 3600])
    assert all(part.start % 20 >= 19 and part.end - part.start <= 30 for part in parts[1:])
    (corpus / "test_long/text").write_text("hour hello\n")
    with pytest.raises(dasr.UserError, match="lasts 3600 s, and the limit is 600 s"):
        prepare(corpus, tmp_path)


def test_a_folder_of_audio_alone_runs_the_stages_that_apply(turns, tmp_path, capsys):
    soundfile.write(tmp_path / "a b.flac", samples_of(turns[0]), 16000)
    results = dasr.run("custom", tmp_path, tmp_path / "work")
    assert results["sets"]["test"]["utterances"] == 1
    assert (tmp_path / "work/data/features/test/cepstra.f32").stat().st_size
    assert "add --set neural.kind=pretrained" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("at 7:05, or 8:00?", "at seven oh five or eight o'clock"),
        ("the 21st of 1995", "the twenty first of nineteen ninety five"),
        ("$1 $2.50 3.14 50%", "one dollar two dollars fifty three point one four fifty percent"),
        ("1,204 007 5550123", "one thousand two hundred four zero zero seven five five five zero one two three"),
        ("ROOM 12 B2", "ROOM twelve B2".upper()),
    ],
)
def test_numbers_are_spelled_out(written, spoken):
    assert spell_numbers(written) == spoken


def test_numbers_are_spelled_alike_in_training_and_scoring_unless_the_lexicon_has_them(corpus, small, tmp_path):
    edit_line(corpus / "train/text", 1, lambda line: f"{line.split()[0]} 2 or 4 tickets")
    assert "two or four tickets" in [u.text for u in prepare(corpus, tmp_path)]
    (corpus / "lexicon.txt").write_text((small[1] / "data/lang/dictionary.txt").read_text() + "4 F AO R\n")
    assert "two or 4 tickets" in [u.text for u in prepare(corpus, tmp_path)]
    (tmp_path / "ref").write_text("a %hesitation 21 {breath} bus- buses\n")
    (tmp_path / "hyp").write_text("a twenty one buses\n")
    assert dasr.score(tmp_path / "ref", tmp_path / "hyp")[:4] == (3, 0, 0, 0)


def test_a_search_that_cannot_end_is_flagged_and_noise_meets_the_lattices_cap(small, tmp_path):
    soundfile.write(tmp_path / "blip.wav", np.random.default_rng(0).normal(size=600) / 10, 16000)
    soundfile.write(tmp_path / "noise.wav", np.random.default_rng(0).normal(size=160_000) / 10, 16000)
    dasr.decode_audio(small[1] / "model", *sorted(tmp_path.iterdir()), out=tmp_path / "out")
    assert "blip" in json.loads((tmp_path / "out/words/info.json").read_text())["partial"]
    for unit, most in (("words", 30), ("phones", 20)):
        lattice = dasr.open_lattices(tmp_path / "out" / unit)["noise"].lattice
        assert 0 < lattice.num_arcs <= most * lattice.num_frames
