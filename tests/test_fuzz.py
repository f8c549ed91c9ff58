"""Damaged copies of every kind of file that we parse. Each must be read, or refused with a UserError.

For a long run that also checks the kernels' indexes:
FUZZ_ROUNDS=20000 NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) tests/run.sh tests/test_fuzz.py
"""

import contextlib
import os
import random
import re

import numpy as np
import pytest
from brute_force import random_lattice

import dasr
from dasr.corpus.kaldi_dir import read_data_dir
from dasr.corpus.table import read_table
from dasr.exchange.kaldi_text import kaldi_text
from dasr.lang.dictionary import read_dictionary
from dasr.lattice.bundle import Bundle

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "250"))
PIECES = [
    *(
        b"",
        b" ",
        b"\n",
        b"\n\n",
        b"\r",
        b"\t",
        b",",
        b"_",
        b"=",
        b"-",
        b".",
        b'"',
        b"\\",
        b"#",
        b"\0",
        b"\xff",
        b"0",
        b"1",
    ),
    *(
        b"-1",
        b"7",
        b"1e9",
        b"1e308",
        b"1e-320",
        b"nan",
        b"NaN",
        b"inf",
        b"-Infinity",
        b"2147483647",
        b"9" * 30,
        b"null",
        b"[]",
    ),
    *("²".encode(), "\u2028".encode(), b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff", b"\0\0\0\0", b"\0\0\x80\x7f", b"<s>"),
]
ARPA = b"""\\data\\\nngram 1=5\nngram 2=2\n\n\\1-grams:\n-99 <s> -0.3\n-1 </s>\n-0.5 a -0.2\n-0.7 b\n-2 c\n
\\2-grams:\n-0.1 <s> a\n-0.4 a b\n\n\\end\\\n"""
DATA = {
    "wav.scp": b"r1 a.wav\nr2 b.wav\n",
    "segments": b"u1 r1 0 1.5\nu2 r2 2 -1 1\n",
    "text": b"u1 a b\nu2\n",
    "utt2spk": b"u1 s\nu2 s\n",
    "utt2dialogue": b"u1 d 1\nu2 d 2\n",
    "reco2file_and_channel": b"r1 f A\nr2 f B\n",
}


def damaged(content, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        units = re.findall(rng.choice([rb"(?s).", rb"(?s)[\w.+-]+|.", rb"[^\n]*\n?"]), content) or [b""]
        at, other = rng.randrange(len(units)), rng.choice(units)
        piece = rng.choice([rng.choice(PIECES), other, units[at] + other, bytes([rng.randrange(256)])])
        if (kind := rng.random()) < 0.05:
            del units[at:]
        elif kind < 0.4:  # in place, so that a binary file keeps its layout
            offset = rng.randrange(len(content) + 1)
            units = [content[:offset], piece, content[offset + len(piece) :]]
        else:
            units[at] = piece
        content = b"".join(units)
    return content


def fuzz(path, use):
    """Both outcomes must occur, or the damage would not be reaching the parser."""
    content, rng, read = path.read_bytes(), random.Random(path.name), 0
    for _ in range(ROUNDS):
        path.write_bytes(damaged(content, rng))
        with contextlib.suppress(dasr.UserError):
            use()
            read += 1
    assert 0 < read < ROUNDS


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(3)
    (tmp_path / "in.txt").write_bytes(kaldi_text(Bundle.of((key, random_lattice(rng).rounded()) for key in "uv")))
    (tmp_path / "words.txt").write_text("<eps> 0\na 1\nb 2\nc 3\n")
    (tmp_path / "lm.arpa").write_bytes(ARPA)
    dasr.open_lattices(tmp_path / "in.txt", symbols=tmp_path / "words.txt", acoustic_scale=0.1).write(f"{tmp_path}/x/")
    return tmp_path / "x"


def use_all(archive, lm):
    for entry in archive.rescore(lm, "none").prune(5):
        lattice = entry.lattice
        assert (lattice.source < lattice.target).all()
        assert lattice.durations.min(initial=0) >= 0
        assert len(lattice.ids) == lattice.durations.sum()
        assert np.isfinite(lattice.sweep(lattice.acoustic) + lattice.sweep(lattice.graph, backward=True)).all()
        assert sum(h.posterior for h in entry.nbest(3)) == pytest.approx(1, abs=1e-3)
        assert len(entry.best(mbr=True)) <= len(entry.confusion())
        assert len(entry.oracle("a b")) <= lattice.num_states


@pytest.mark.parametrize("form", ["kaldi", "kaldi-binary", "slf", "openfst", "k2", "nbest", "confusion"])
def test_damaged_lattices(folder, tmp_path, form):
    dasr.open_lattices(folder).write(path := tmp_path / form, form)
    path = path / "u.pt" if form == "k2" else path
    fuzz(path, lambda: use_all(dasr.open_lattices(path, like=folder, nj=1), tmp_path / "lm.arpa"))


@pytest.mark.parametrize("name", ["x/symbols.txt", "x/info.json", "x/lat.txt.gz", "lm.arpa"])
def test_damaged_side_files(folder, tmp_path, name):
    fuzz(tmp_path / name, lambda: use_all(dasr.open_lattices(folder, nj=1), tmp_path / "lm.arpa"))


@pytest.mark.parametrize("name", list(DATA))
def test_damaged_data_directories(tmp_path, name):
    for file, content in DATA.items():
        (tmp_path / file).write_bytes(content)
    fuzz(tmp_path / name, lambda: read_data_dir(tmp_path, []))


def test_damaged_tables(tmp_path):
    (path := tmp_path / "utterances.csv").write_bytes(b'audio,text,start,channel,slots\na.wav,"b, c",1:02.5,A,[]\n')
    fuzz(path, lambda: read_table(path, []))


def test_damaged_lexicons(tmp_path):
    (path := tmp_path / "lexicon.txt").write_bytes(b"a AH0\na(2) EY\nb 0.5 B IY # a letter\n;;; note\n")
    fuzz(path, lambda: read_dictionary(path))
