"""Reading and writing each format."""

import gzip
import json
import math

import numpy as np
import pytest
from brute_force import generators, paths, random_lattice, readings
from hypothesis import given, settings
from hypothesis import strategies as st

import dasr
from dasr.exchange import kaldi_archive
from dasr.exchange.kaldi_text import kaldi_text
from dasr.lattice.bundle import Bundle
from dasr.lattice.lattice import Lattice, Weights

SCALES = {"acoustic_scale": 0.5, "insertion_penalty": 0.25}
WEIGHTS = Weights(**SCALES)
WORDS = "<eps> 0\n'em 1\n\"é\\ 2\nc=d 3\n"
KALDI = "u1\n0 1 1 4.5,210.25,2_1\n0 1 2 6,208.5,2_8\n1 0.7,0,\n\n"
SLF = (
    "VERSION=1.0\nlmscale=10\nN=3 L=2\nI=0 t=0\nI=1 t=0.1 W=a\nI=2 t=0.3 W=b\nJ=0 S=0 E=1 a=-5 l=-1\nJ=1 S=1 E=2 a=-7\n"
)


def read(tmp_path, content, name="x", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(dasr.open_lattices(tmp_path / name, **options))


def paths_of(entry, times=True, ids=False):
    """Each path's tokens, its scores apart, and what else the format should keep."""
    x, names = entry.lattice, entry.description.symbols
    found = []
    for arcs in (np.array(path, int) for path in paths(x)):
        spoken = arcs[x.label[arcs] > 0]
        spans = [x.times[x.source[spoken]].tolist(), x.times[x.target[spoken]].tolist(), x.num_frames] * times
        scores = round(x.acoustic[arcs].sum(), 3), round(x.graph[arcs].sum(), 3)
        found.append(([names[label] for label in x.label[spoken]], *scores, spans, x.ids_of(arcs).tolist() * ids))
    return sorted(found)


def archive_of(rng, folder):
    lattices = {"u/1": random_lattice(rng), "é": Lattice.empty(), "v": random_lattice(rng)}
    for lattice in lattices.values():
        lattice.acoustic[:], lattice.graph[:] = (100 * lattice.acoustic).round(2), (1 + lattice.graph).round(3)
    (folder / "words.txt").write_text(WORDS)
    (folder / "in.txt").write_bytes(kaldi_text(Bundle.of(lattices.items())))
    return lattices, dasr.open_lattices(folder / "in.txt", symbols=folder / "words.txt", **SCALES)


@settings(max_examples=15)
@given(generators)
@pytest.mark.parametrize(
    ("form", "out"),
    [(form, out) for form in ("kaldi", "kaldi-binary", "slf") for out in ("file", "file.gz", "folder/")]
    + [("k2", "k")],
)
def test_a_round_trip_keeps_paths_scores_and_times(tmp_path_factory, form, out, rng):
    folder = tmp_path_factory.mktemp("trip")
    lattices, archive = archive_of(rng, folder)
    assert [readings(e.lattice, WEIGHTS) for e in archive] == [readings(x, WEIGHTS) for x in lattices.values()]
    archive.write(f"{folder}/{out}", form)
    again = dasr.open_lattices(folder / out, symbols=folder / "words.txt" if "file" in out and form != "slf" else None)
    before, after = ({e.id: paths_of(e, ids="kaldi" in form) for e in entries} for entries in (archive, again))
    assert after == before
    if form == "slf" or "file" not in out:
        assert {entry.weights for entry in again} == {WEIGHTS}


@settings(max_examples=15)
@given(generators, st.sampled_from([("openfst", "file"), ("openfst", "folder/"), ("nbest", "file")]))
def test_formats_without_times_keep_the_ranked_sequences(tmp_path_factory, rng, target):
    folder, (form, out) = tmp_path_factory.mktemp("trip"), target
    _, archive = archive_of(rng, folder)
    archive.write(f"{folder}/{out}", form, nbest=50)
    again = dasr.open_lattices(folder / out, symbols=folder / "words.txt", **SCALES if form == "nbest" else {})
    again = {entry.id: entry for entry in again}
    for entry in archive:
        before, after = ({h.tokens: h.posterior for h in one.nbest(50)} for one in (entry, again[entry.id]))
        assert after == pytest.approx(before, abs=2e-3)


@settings(max_examples=15)
@given(generators)
def test_a_confusion_network_reads_back_as_its_likeliest_tokens(tmp_path_factory, rng):
    folder = tmp_path_factory.mktemp("trip")
    _, archive = archive_of(rng, folder)
    archive.write(folder / "bins", "confusion")
    for old, new in zip(archive, dasr.open_lattices(folder / "bins"), strict=True):
        bins = old.confusion()
        edges = [time for one in bins for time in (one.start, one.end)]
        assert edges == sorted(edges)
        assert [sum(one.tokens.values()) for one in bins] == pytest.approx([1] * len(bins), abs=1e-4)
        assert new.tokens() == old.tokens(mbr=True)


def test_kaldi_text_has_costs_one_id_a_frame_and_a_blank_line():
    lattice = Lattice(
        [0, 2, 2], [0, 0, 1], [1, 1, 2], [17, 0, 230], [-210.25, 0.05, 0], [-4.5, -6, 1e-9], [2, 1, 1000, 9]
    )
    assert bytes(kaldi_text(Bundle.of([("utt", lattice), ("none", Lattice.empty())]))).decode() == (
        "utt\n0 1 17 4.5,210.25,2_1\n0 1 0 6,-0.05,1000_9\n1 2 230 0,0,\n2 0,0,\n\nnone\n0 0,0,\n\n"
    )


@pytest.mark.parametrize(
    "text",
    [
        KALDI.replace("\n", " \r\n"),
        "\ufeff\n\n" + KALDI.replace(" ", "\t") + "\n\n",
        KALDI.replace("4.5,210.25,2_1", "+45e-1,2.1025E+2,2_0_1"),
        "u1\n7 3 2 6,208.5,2_8\n3 0.7,0,\n7 3 1 4.5,210.25,2_1\n7 9 3 1,1,5\n9 Infinity,Infinity,\n5 3 1\n\n",
        "u1\n0 1 2 1 4.5,210\n1 3 1 0 0,0.25\n0 2 2 2 6,208.5\n2 3 8 0\n3 0.7,0\n\n",
    ],
    ids=["crlf", "bom and tabs", "exponents and a zero id", "unsorted, with dead ends", "an arc a frame"],
)
def test_other_spellings_of_a_kaldi_lattice(tmp_path, text):
    (wanted,), (found,) = read(tmp_path, KALDI), read(tmp_path, text)
    assert (found.id, paths_of(found, False, True)) == ("u1", paths_of(wanted, False, True))


@pytest.mark.parametrize("form", ["kaldi", "kaldi-binary"])
@pytest.mark.parametrize("block", [1, 37, 200])
def test_entries_may_straddle_blocks(tmp_path, monkeypatch, form, block):
    _, archive = archive_of(np.random.default_rng(block), tmp_path)
    archive.write(tmp_path / "out", form)
    monkeypatch.setattr(kaldi_archive, "BLOCK", block)
    dasr.open_lattices(tmp_path / "out").write(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "out").read_bytes()


def test_slf_dialects(tmp_path):
    def summary(text):
        (entry,) = read(tmp_path, text, "a b.slf")
        (best,) = entry.nbest()
        return entry.id, [token[:3] for token in entry.best()], round(best.acoustic, 3), round(best.graph, 3)

    wanted = "a_b", [("a", 0, 0.1), ("b", 0.1, 0.3)], -12, -1
    assert summary(SLF) == wanted
    assert summary(SLF.replace("N=3 L=2", "base=10\nNODES=3\tLINKS=2"))[2:] == (round(-12 * math.log(10), 3), -2.303)
    assert summary(SLF.replace("W=a", 'WORD="\\141" v=1').replace("t=0\n", "t=0 W=!SENT_START\n")) == wanted
    assert summary(SLF.replace("N=3", "end=1 N=3"))[1] == wanted[1][:1]
    assert summary(f"# Lattice generated by PocketSphinx\n{SLF}")[1] == [("a", 0.1, 0.3), ("b", 0.3, 0.3)]
    assert read(tmp_path, SLF.replace("N=3", "wdpenalty=-5 acscale=2 N=3"))[0].weights == Weights(0.2, 0.5)


@pytest.mark.parametrize(
    "text",
    [
        "0 1 7 2 1.5\n0 1 7 3\n1\n",
        "0 1 2 1.5\n\n0 1 3\n1 0\n",
        "x\n0 1 2 1.5\n0 1 3 0\n1\n\n",
        "0 1 b 2 1.5\n0 1 b 3\n1",
    ],
)
def test_openfst_acceptors_and_transducers(tmp_path, text):
    (entry,) = read(tmp_path, text)
    assert [(entry.id, h.tokens, h.graph) for h in entry.nbest()] == [("x", ("3",), 0), ("x", ("2",), -1.5)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (KALDI + "u2\n0 1 1 1,2,3\n", 'line 7, utterance "u2": the file ends here'),
        (KALDI + "u2\n0 1 1 1,", 'line 7, utterance "u2": expected "SOURCE'),
        (KALDI[:-1] + KALDI, 'line 5, utterance "u1": expected "SOURCE'),
        (KALDI.replace("1 0.7", "1 0 3 1,1,\n1 0.7"), 'line 4, utterance "u1": this arc closes a cycle'),
        (KALDI.replace("1 0.7,0,\n", ""), 'line 3, utterance "u1": no path reaches a final state'),
        (KALDI.replace("2_8", "2"), 'line 3, utterance "u1": this path has another number of frames'),
        (KALDI.replace("6,", "nan,"), 'line 3, utterance "u1": expected'),
        (KALDI.replace("6,", "1e99,"), 'line 3, utterance "u1": a score here is not a number below'),
        (KALDI.replace("0 1 2", "0 1 9"), 'line 3, utterance "u1": label 9 is not in .*words.txt'),
        (KALDI.replace("0 1 2", "0 1999999999 2"), "line 3, .* far above"),
        (KALDI.replace("u1\n", "u1 "), "line 1, .* alone on its line"),
        (KALDI.encode().replace(b"u1", b"\xe9"), "line 1: this id is not UTF-8"),
        (gzip.compress(KALDI.encode() * 9, 0, mtime=0)[:-30], r'line \d+, utterance "u1": .* gzip data is cut short'),
        (gzip.compress(KALDI.encode(), mtime=0)[:-4], "gzip data is cut short"),
        (SLF, 'line 5, utterance "x": "a" is not in .*words.txt'),
        (SLF[: SLF.index("J=1")], 'line 7, utterance "x": the header promises 2 links, but there are 1'),
        (SLF.replace(" W=", " w=").replace("E=2", "E=7"), "line 8, .* not defined"),
        (SLF.replace(" W=", " w=").replace("E=2", "E=0"), "line 8, .* closes a cycle"),
        (SLF.replace(" W=", " w=").replace("a=-7", "a=-7,5"), 'line 8, .* expected "a=" and a number'),
        ("0 1 2 2 0.5\n1 0 3 3\n1\n", 'line 2, utterance "x": this arc closes a cycle'),
        ("u\n0 1 2 2 0.5\n1\n", 'line 3, utterance "u": the file ends here'),
        ("0 1 2 8 0.5\n1\n", "line 1, .* label 8 is not in"),
        ('\n{"id": "u", "hypotheses": [{"tokens": "a b"}]}', 'line 2, utterance "u": hypotheses.0.tokens'),
        ('{"id": "u", "hypotheses": [{"tok', 'line 1, utterance "u": .*Invalid JSON'),
        (b"PK\x03\x04 and no more", "expected torch.save"),
    ],
)
def test_bad_lattices_are_named_by_file_line_and_utterance(tmp_path, content, message):
    (tmp_path / "words.txt").write_text(WORDS)
    with pytest.raises(dasr.UserError, match=f"/x, .*{message}"):
        read(tmp_path, content, symbols=tmp_path / "words.txt")


def test_every_cut_of_a_binary_archive_is_noticed(tmp_path):
    read(tmp_path, KALDI)
    dasr.open_lattices(tmp_path / "x").write(tmp_path / "whole.ark")
    whole = (tmp_path / "whole.ark").read_bytes()
    for size in range(len(whole) + 1, 2 * len(whole)):
        with pytest.raises(dasr.UserError, match=f'byte {size}, utterance "u1?": the file ends'):
            read(tmp_path, (2 * whole)[:size])


def test_a_k2_file_runs_no_code(tmp_path):
    import torch

    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"arcs": Trap()}, tmp_path / "a.pt")
    with pytest.raises(dasr.UserError, match="plain tensors alone"):
        list(dasr.open_lattices(tmp_path / "a.pt"))
    assert not (tmp_path / "ran").exists()


def test_an_outside_nbest_list_keeps_its_order_without_scores(tmp_path):
    lists = [["a", "b", "c"], [], ["a"]]
    (entry,) = read(tmp_path, json.dumps({"id": 7, "hypotheses": [{"tokens": tokens} for tokens in lists]}))
    assert (entry.id, [list(h.tokens) for h in entry.nbest()]) == ("7", lists)
