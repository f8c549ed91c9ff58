"""Our lattices in Kaldi and k2, and PocketSphinx's in dasr.

PEER_WORK names a finished work folder to compare in place of a small run on synthetic speech.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from corpora import QUICK, demo_turns, invoke, samples_of, table
from peers import Kaldi, compare_with_k2

import dasr
from dasr.core.files import write_lines
from dasr.lang.arpa import arpa_lines
from dasr.lang.kneser_ney import train_ngram

WIDE = ["search.words.lattice_beam=12", "search.words.beam=18", "search.phones.lattice_beam=9", "search.phones.beam=14"]


@pytest.fixture(scope="module")
def finished(request, tmp_path_factory):
    if "PEER_WORK" in os.environ:
        return Path(os.environ["PEER_WORK"])
    corpus, work = request.getfixturevalue("small")
    work = shutil.copytree(work, tmp_path_factory.mktemp("peers") / "work")
    dasr.run("custom", corpus, work, stop_stage=9, settings=[*QUICK, *WIDE, "decode.model=mono"], device="cpu")
    return work


@pytest.fixture(params=["words", "phones"])
def export(finished, request):
    return finished / "export/test" / request.param


@pytest.fixture
def kaldi(kaldi_bin, export, tmp_path):
    return Kaldi(kaldi_bin, export, tmp_path)


def reference(export):
    model = json.loads((export / "info.json").read_text())["model"]
    return export.parents[2] / f"exp/{model}/scores/test/{export.name}.ref.txt"


def write_lm(path, words, sentences, order):
    ids = {word: label for label, word in enumerate(words)}
    encoded = [np.array([ids[word] for word in sentence if word in ids], int) for sentence in sentences]
    write_lines(path, arpa_lines(train_ngram([np.arange(1, len(words)), *encoded], len(words), order), words))
    return path


@pytest.mark.parametrize("check", ["copy", "best_path", "nbest", "mbr", "align_words", "phone_lattice"])
def test_kaldi_agrees(kaldi, check):
    assert kaldi.archive.summary()["depth"] > 1.2
    getattr(kaldi, check)()


def test_kaldi_agrees_on_the_oracle(kaldi, export):
    kaldi.oracle(reference(export))


def test_kaldi_agrees_on_rescoring(kaldi, export, tmp_path):
    words = list(table(export / "symbols.txt"))
    kaldi.rescore(write_lm(tmp_path / "new.arpa", words, table(reference(export)).values(), 4))


def test_k2_agrees_on_best_paths_and_totals(k2_python, export, tmp_path):
    compare_with_k2(k2_python, export, tmp_path)


def test_a_vector_of_k2s_own_lattices_is_read(k2_python, tmp_path):
    code = """import k2, torch
fsa = k2.Fsa.from_str("0 1 5 7 -1.5\\n0 1 6 0 -1\\n1 2 0 8 -2\\n2 3 -1 -1 -0.25\\n3", acceptor=False)
torch.save(k2.create_fsa_vec([fsa, fsa]).as_dict(), "batch.pt")"""
    subprocess.run([k2_python, "-I", "-c", code], cwd=tmp_path, check=True)
    entries = list(dasr.open_lattices(tmp_path / "batch.pt", acoustic_scale=1))
    assert [(entry.id, entry.lattice.num_frames) for entry in entries] == [("batch-0", 2), ("batch-1", 2)]
    assert [(h.tokens, h.acoustic) for h in entries[1].nbest()] == [(("8",), -3.25), (("7", "8"), -3.75)]


def test_the_k2_decoder_finds_our_lattices(k2_python, small, work):
    def decode(*settings):
        results = dasr.run("custom", small[0], work, stop_stage=9, settings=[*QUICK, "search.words.beam=30", *settings])
        return results["models"]["tri3"], list(dasr.open_lattices(work / "export/test/words"))

    (_, ours), (figures, theirs) = decode(), decode("decode.backend=k2", f"decode.k2_python={k2_python}")
    assert figures["k2"]["words"]["left_empty"] == 0
    assert figures["k2"]["words"]["arcs_without_epsilons"] > figures["k2"]["words"]["arcs"]
    for one, other in zip(ours, theirs, strict=True):
        (a,), (b,) = one.nbest(1), other.nbest(1)
        assert (a.acoustic, a.graph) == pytest.approx((b.acoustic, b.graph), abs=0.01)
        assert [token[:3] for token in one.best()] == [token[:3] for token in other.best()]


def test_what_k2_leaves_empty_goes_to_our_decoder(k2_python, small, tmp_path):
    import soundfile

    for samples in (0, 400, 560):  # no frame, and too few to reach a final state
        soundfile.write(tmp_path / f"{samples}.wav", samples_of(demo_turns()[1])[8000 : 8000 + samples], 16000)
    for backend in ("dasr", "k2"):
        files = sorted(tmp_path.glob("*.wav"))
        dasr.decode_audio(small[1] / "model", *files, out=tmp_path / backend, backend=backend, k2_python=k2_python)
    assert (tmp_path / "k2/words/lat.txt.gz").read_bytes() == (tmp_path / "dasr/words/lat.txt.gz").read_bytes()
    assert [entry.lattice.num_frames for entry in dasr.open_lattices(tmp_path / "k2/words")] == [0, 1, 2]


def test_a_python_without_k2_is_named(small, tmp_path):
    (tmp_path / "python").write_text("#!/bin/sh\necho 'ImportError: k2 was built using PyTorch 1.0' >&2\n")
    (tmp_path / "python").chmod(0o755)
    options = "-o", tmp_path / "out", "--backend", "k2", "--k2-python", tmp_path / "python"
    message = invoke("decode", small[1] / "model", small[0] / "test", *options).stderr
    assert "k2 does not load in" in message
    assert "built using PyTorch 1.0" in message
    assert not (tmp_path / "out").exists()


def test_pocketsphinxs_lattices_give_its_own_words_and_times(tmp_path):
    from pocketsphinx import Decoder

    turns = [turn for turn in demo_turns() if turn["audio"]]
    sentences = [turn["text"].lower().split() for turn in turns]
    lm = write_lm(
        tmp_path / "lm.arpa", ["<eps>", *sorted({word for words in sentences for word in words})], sentences, 2
    )
    decoder = Decoder(lm=str(lm), loglevel="FATAL")
    for turn in turns[::150]:
        decoder.start_utt()
        decoder.process_raw((samples_of(turn) * 32767).astype("<i2").tobytes(), full_utt=True)
        decoder.end_utt()
        spoken = [(s.word.split("(")[0], s.start_frame / 100) for s in decoder.seg() if s.word[0] not in "<["]
        decoder.get_lattice().write_htk(str(tmp_path / "a.slf"))
        (entry,) = dasr.open_lattices(tmp_path / "a.slf").rescore(lm, exact=True)
        assert [token[:2] for token in entry.best()] == spoken
