"""Each kind of neural model through the whole pipeline, on synthetic speech."""

import json
import shutil

import numpy as np
import pytest
import soundfile
from corpora import DEMO, QUICK, demo_turns, json_lines, samples_of, table
from neural_helpers import DEVICES, tiny_wav2vec2
from peers import Kaldi

import dasr
from dasr.corpus.noise import loudest_frame, with_noise

TINY = ["neural.width=64", "neural.layers=2", "neural.batch_seconds=6", "neural.learning_rate=0.006", *QUICK]
TINY += ["neural.augment.masks=0", "neural.processes=1"]
NARROW = [f"search.{unit}.{key}" for unit in ("words", "phones") for key in ("lattice_beam=3", "max_active=500")]
GRAMMAR = """
context:
  expressions:
    opening: ["when does the $spot:place [open, close]"]
    ticket: ["what does it cost to get in"]
    describe: ["[could, can] you describe [the $spot:place, this place] (for me)"]
  slots:
    spot: [lighthouse, rose garden, clock tower, zoo]
"""
ORDERS = {
    "test_000_09": ("describe", {}),
    "test_000_11": ("opening", {"place": " lighthouse"}),
    "test_000_13": ("ticket", {}),
    "test_003_07": ("describe", {"place": "rose garden"}),
}


def clip(key, folder):
    (turn,) = (turn for turn in demo_turns() if turn["id"] == key)
    folder.mkdir(parents=True, exist_ok=True)
    soundfile.write(folder / f"{key}.wav", samples_of(turn), 16000)
    return folder / f"{key}.wav"


def check_model(work, corpus, tmp_path):
    """A moved model folder gives what the run exported, takes odd audio, and aligns."""
    model = dasr.Model(shutil.move(work / "model", tmp_path / "moved"))
    for name, samples in ("none", []), ("blip", np.zeros(450)):
        soundfile.write(tmp_path / f"{name}.wav", samples, 16000)
    heard, nothing, _ = model.recognize(clip("test_000_13", tmp_path), tmp_path / "none.wav", tmp_path / "blip.wav")
    assert heard.phones and nothing.text == ""
    assert not dasr.align(model, corpus / "dev", tmp_path / "aligned")
    said = sorted(word for words in table(corpus / "dev/text").values() for word in words)
    assert sorted(line.split()[4] for line in (tmp_path / "aligned/words.ctm").read_text().splitlines()) == said
    assert not [path for path in model.folder.rglob("*") if path.suffix in (".pt", ".bin", ".pkl")]


@DEVICES
def test_a_hybrid_model_learns_and_feeds_the_detectors(small, work, tmp_path, device):
    settings = [*TINY, *NARROW, "decode.model=neural", "neural.epochs=4", "acts.members=[drda, ngram_svm]"]
    results = dasr.run("custom", small[0], work, 7, settings=settings, device=device)
    neural = results["models"]["neural"]
    assert neural["losses"][-1] < 0.6 * neural["losses"][0]
    assert neural["scores"]["test"]["words"]["error"] < 50
    assert results["acts"]["accuracy"]["test"]["act"] > 50
    check_model(work, small[0], tmp_path)


@pytest.fixture(scope="module")
def pieces(small, tmp_path_factory):
    work = shutil.copytree(small[1], tmp_path_factory.mktemp("pieces") / "work")
    settings = [*TINY, *NARROW, "neural.kind=ctc", "neural.pieces=40", "neural.epochs=12"]
    return work, dasr.run("custom", small[0], work, 7, 9, settings=settings, device="auto")


def test_a_ctc_model_learns_pieces_and_phones(small, pieces, tmp_path):
    scores = pieces[1]["models"]["neural"]["scores"]["test"]
    assert scores["words"]["error"] < 50 and scores["phones"]["error"] < 60
    assert json.loads((pieces[0] / "export/test/words/info.json").read_text())["frame_shift"] == 0.03
    check_model(shutil.copytree(pieces[0], tmp_path / "work"), small[0], tmp_path)


@pytest.mark.parametrize("unit", ["words", "phones"])
def test_kaldi_reads_ctc_lattices_and_their_times(pieces, kaldi_bin, tmp_path, unit):
    kaldi = Kaldi(kaldi_bin, pieces[0] / "export/test" / unit, tmp_path)
    for check in (kaldi.best_path, kaldi.align_words, kaldi.phone_lattice):
        check()


@DEVICES
def test_a_tiny_pretrained_model_is_fine_tuned_and_gets_a_phone_head(small, tmp_path, device):
    settings = [f"pretrained.model={tiny_wav2vec2(tmp_path / 'tiny')}", "neural.kind=pretrained", "neural.processes=1"]
    settings += ["pretrained.fine_tune_epochs=3", "pretrained.fine_tune_rate=0.01", "pretrained.phone_hours=0.003"]
    results = dasr.run("custom", small[0], tmp_path / "work", stop_stage=7, settings=settings, device=device)
    for losses in map(results["models"]["neural"].get, ("fine_tuning_losses", "losses")):
        assert losses[-1] < 0.7 * losses[0]
    assert not (tmp_path / "work/exp/mono").exists()


def test_a_new_name_needs_no_retraining(corpus, work, tmp_path):
    settings, name = [*QUICK, "decode.units=[words]", "decode.model=mono"], "lighthouse"
    (corpus / "train/text").write_text((corpus / "train/text").read_text().replace(name, "light house"))
    classes = (DEMO / "classes.yaml").read_text()
    for known in (False, True):
        (corpus / "classes.yaml").write_text(classes if known else classes.replace(f"- {name}\n", ""))
        dasr.run("custom", corpus, work, stop_stage=9, settings=[*settings, "train.last=mono"], device="cpu")
        assert (name in table(work / "export/test/words/best.txt")["test_000_11"]) == known
    assert (work / "log/04_train_mono.log").read_text().count("Finished") == 2  # the fixture's, and the first here


def test_noise_is_mixed_by_the_loudest_frames():
    random = np.random.default_rng(0)
    speech, noise = np.zeros(8192), random.normal(size=5000)
    speech[2048:4096] = 0.3
    mixed = with_noise(speech, noise, 12, "key")
    gains = np.linalg.lstsq(np.column_stack([speech, np.resize(noise, 8192)]), mixed)[0]
    ratio = loudest_frame(gains[0] * speech) / loudest_frame(mixed - gains[0] * speech)
    assert 10 * np.log10(ratio) == pytest.approx(12)


@pytest.fixture(scope="module")
def barista(tmp_path_factory):
    """The real default models, on a small corpus in the benchmark's layout."""
    root = tmp_path_factory.mktemp("barista")
    for key in ORDERS:
        clip(key, root / "data/speech/clean")
    labels = {f"{key}.wav": {"intent": act, "slots": slots} for key, (act, slots) in ORDERS.items()}
    for name, text in ("label/label.json", json.dumps(labels)), ("rhino/coffee_maker.yaml", GRAMMAR), ("noise/.x", ""):
        (root / "data" / name).parent.mkdir()
        (root / "data" / name).write_text(text)
    soundfile.write(root / "data/noise/kitchen.wav", np.random.default_rng(0).normal(0, 0.1, 80_000), 16000)
    try:
        return root / "work", dasr.run("barista", root, root / "work", settings=["corpus.snrs=[15]"])
    except dasr.UserError as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip("the pretrained models cannot be downloaded")


def test_a_grammar_gives_acts_and_slots_in_noise_and_rejects_other_speech(barista, tmp_path):
    work, results = barista
    assert results["acts"]["acceptance"]["test-noise"] == {"accepted": 100, "exact": 100, "rejected": 0}
    assert len(json_lines(work / "export/test-15db/acts.jsonl")) == 3
    soundfile.write(tmp_path / "silence.wav", np.zeros(16000), 16000)
    files = clip("test_000_11", tmp_path), clip("test_001_05", tmp_path), tmp_path / "silence.wav"
    asked, other, silence = dasr.Model(work / "model", device="auto").recognize(*files)
    assert (asked.act, asked.slots) == ("opening", [{"act": "opening", "slot": "place", "value": "lighthouse"}])
    assert (other.act, other.slots, silence.act) == ("rejected", [], "rejected")
    assert "recommend" in other.text.split()  # a word that no lexicon here holds
    typed = dasr.Classifier(work / "model").classify("When does the zoo open?", "the zoo")
    assert [decision.act for decision in typed] == ["opening", "rejected"]


def test_a_pretrained_model_decodes_a_corpus_without_training_data_or_words(barista, corpus, tmp_path):
    for name in ("train", "dev"):
        shutil.rmtree(corpus / name)
    (corpus / "test/segments").write_text("".join((corpus / "test/segments").read_text().splitlines(True)[:6]))
    results = dasr.run("custom", corpus, tmp_path / "work", settings=["neural.kind=pretrained"])
    assert results["units"] == ["words"] and results["models"]["neural"]["scores"]["test"]["words"]["error"] < 40
    entry = next(iter(dasr.open_lattices(tmp_path / "work/export/test/words")))
    assert entry.tokens()[-1] == "office"
