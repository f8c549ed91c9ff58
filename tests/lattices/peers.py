"""Comparisons of an export's folder with Kaldi's programs and with k2. Each asserts agreement, ties aside."""

import json
import os
import re
import subprocess
from collections import defaultdict

import numpy as np
import pytest
from corpora import table

import dasr
from dasr.lang.scoring import Errors
from dasr.lang.text import scored_words
from dasr.lattice.paths import best_path

TIE = 0.01  # Kaldi sums in float32


def shell(command, folder, kaldi_bin):
    env = os.environ | {"PATH": f"{kaldi_bin}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", command], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


def snippet(folder, heading, number=0):
    """A block of code from the folder's README."""
    section = (folder / "README.md").read_text().split(f"## {heading}\n")[1]
    return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[number]


def ranked(entry, count):
    weights = entry.weights
    return {
        h.tokens: weights.acoustic_scale * h.acoustic + h.graph - weights.insertion_penalty * len(h.tokens)
        for h in entry.nbest(count)
    }


def assert_same_ranking(ours, theirs):
    """Sequences may differ only among those that tie with the last."""
    assert list(ours.values()) == pytest.approx(list(theirs.values()), abs=TIE)
    for tokens, score in ours.items():
        assert theirs.get(tokens, min(theirs.values())) == pytest.approx(score, abs=2 * TIE)


def expected_errors(entry, hypotheses, draws=200):
    """Against paths drawn from the lattice, from its last state backwards."""
    lattice, rng = entry.lattice, np.random.default_rng(0)
    scores = lattice.scores(entry.weights)
    reaching = lattice.sweep(scores, total=True)[lattice.source] + scores
    errors = np.zeros(len(hypotheses))
    for _ in range(draws):
        state, tokens = len(lattice.times) - 1, []
        while state:
            arcs = np.flatnonzero(lattice.target == state)
            arc = arcs[np.argmax(reaching[arcs] + rng.gumbel(size=len(arcs)))]
            state = lattice.source[arc]
            if lattice.label[arc]:
                tokens.insert(0, entry.description.symbols[lattice.label[arc]])
        errors += [Errors.between(tokens, hypothesis).total for hypothesis in hypotheses]
    return errors / draws


class Kaldi:
    def __init__(self, binaries, export, scratch):
        self.binaries, self.export, self.scratch = binaries, export, scratch
        self.archive = dasr.open_lattices(export)
        self.entries = {entry.id: entry for entry in self.archive}
        weights, self.symbols = self.archive.description.weights, self.archive.description.symbols
        self.source = "'ark:gunzip -c lat.txt.gz |'"
        self.penalised = f"lattice-add-penalty --word-ins-penalty={weights.insertion_penalty} {self.source} ark:-"
        self.scale = f"--acoustic-scale={weights.acoustic_scale}"

    def run(self, command):
        return shell(command, self.export, self.binaries)

    def lattices(self, command, **options):
        """`command` lacks its output."""
        self.run(f"{command} 'ark:{self.scratch}/out'")
        return list(dasr.open_lattices(self.scratch / "out", like=self.export, **options))

    def texts(self, command):
        rows = map(str.split, self.run(command).splitlines())
        return {key: tuple(self.symbols[int(label)] for label in labels) for key, *labels in rows}

    def copy(self):
        self.archive.write(self.scratch / "ours.ark")
        for command in (f"lattice-copy {self.source} ark:", f"lattice-copy 'ark:{self.scratch}/ours.ark' ark,t:"):
            self.run(f"{command}'{self.scratch}/out'")
            for old, new in zip(self.archive, dasr.open_lattices(self.scratch / "out"), strict=True):
                for name in ("times", "source", "target", "label", "ids"):
                    assert np.array_equal(getattr(old.lattice, name), getattr(new.lattice, name))
                for name in ("acoustic", "graph"):
                    assert np.allclose(getattr(old.lattice, name), getattr(new.lattice, name), 1e-5, 1e-5)
        by_frame = self.lattices(f"lattice-copy --write-compact=false {self.source}")
        for entry in by_frame[::10]:
            assert_same_ranking(ranked(entry, 3), ranked(self.entries[entry.id], 3))

    def best_path(self):
        found = self.texts(snippet(self.export, "Kaldi"))
        assert list(found) == list(self.entries)
        for key, tokens in found.items():
            scores = ranked(self.entries[key], 20)
            assert scores[tokens] > max(scores.values()) - TIE

    def nbest(self):
        lists = defaultdict(dict)
        for entry in self.lattices(
            f"{self.penalised} | lattice-to-nbest --n=10 {self.scale} ark:-", insertion_penalty=0
        ):
            lists[entry.id.rsplit("-", 1)[0]] |= ranked(entry, 1)
        for key, entry in self.entries.items():
            assert_same_ranking(ranked(entry, 10), lists[key])

    def oracle(self, reference):
        """Words that the lattices' table lacks get a label that no arc has. Marks are free."""
        labels = {word: label for label, token in self.symbols.items() for word in scored_words([token])}
        marks = ":".join(str(label) for label, token in self.symbols.items() if label and not scored_words([token]))
        rows = (
            (key, *(labels.get(w, len(self.symbols)) for w in scored_words(words)))
            for key, words in table(reference).items()
        )
        (self.scratch / "ref").write_text("".join(f"{' '.join(map(str, row))}\n" for row in rows))
        wild = f"--wildcard-symbols={marks}" if marks else ""
        edits = self.run(f"lattice-oracle {wild} {self.source} 'ark:{self.scratch}/ref' ark:/dev/null ark,t:-")
        assert sum(map(int, edits.split()[1::2])) == self.archive.oracle(reference).total

    def mbr(self):
        """Alignments often tie, and Kaldi leaves those to rounding, so the hypotheses are compared by expected error.
        The lattices are flattened, so that there is much to gain over the best path."""
        flatten = f"{self.penalised} | lattice-scale --acoustic-scale=0.2 --lm-scale=0.2 ark:-"
        entries = self.lattices(flatten, insertion_penalty=0)
        found = self.texts(f"{flatten} ark:- | lattice-mbr-decode {self.scale} ark:- ark,t:-")
        best, ours, kaldis = np.sum(
            [expected_errors(entry, [entry.tokens(), entry.tokens(mbr=True), found[entry.id]]) for entry in entries], 0
        )
        print(f"Expected errors: best path {best}, our MBR {ours}, Kaldi's {kaldis}")
        assert best - ours > 0.75 * (best - kaldis) > 0

    def rescore(self, arpa):
        words = self.scratch / "words.txt"
        words.write_text(f"{(self.export / 'symbols.txt').read_text()}#0 {len(self.symbols)}\n")
        for name, model in (("old", self.export / "lm.arpa.gz"), ("new", arpa)):
            grammar = (
                f"arpa2fst --disambig-symbol='#0' --read-symbol-table='{words}' - | fstproject --project_type=output"
            )
            self.run(f"gunzip -cf '{model}' | {grammar} >'{self.scratch}/{name}.fst'")
        out = f"lattice-lmrescore --lm-scale=-1 {self.source} '{self.scratch}/old.fst' ark:-"
        theirs = self.lattices(f"{out} | lattice-lmrescore ark:- '{self.scratch}/new.fst'")
        for ours, other in zip(self.archive.rescore(arpa), theirs, strict=True):
            assert_same_ranking(ranked(ours, 5), ranked(other, 5))

    def align_words(self):
        """After determinising, which loses the words' times."""

        def spans(entry):
            return {token[:3] for token in entry.posteriors() if token.token != "<eps>"}

        aligner = "lattice-align-words --output-error-lats=false word_boundary.int transitions.mdl ark:-"
        whole = [key for key in self.entries if key not in self.archive.description.info["partial"]]
        aligned = {entry.id: entry for entry in self.lattices(f"lattice-determinize {self.source} ark:- | {aligner}")}
        for key in whole:
            assert spans(aligned[key]) == spans(self.entries[key])
        ctm = self.run(snippet(self.export, "Kaldi", 1)).splitlines()
        assert len(ctm) == pytest.approx(len((self.export / "best.ctm").read_text().splitlines()), rel=0.002)

    def phone_lattice(self):
        names = {int(label): name for name, (label,) in table(self.export / "phones.txt").items()}
        self.run(f"lattice-to-phone-lattice transitions.mdl {self.source} 'ark:{self.scratch}/out'")
        for theirs in dasr.open_lattices(self.scratch / "out"):
            ours, x = self.entries[theirs.id], theirs.lattice
            found = {
                (re.sub("_[BIES]$", "", names[p]), t) for p, t in zip(x.label, x.times[x.source], strict=True) if p
            }
            assert found == {(phone, start) for phones in ours.phones() for phone, start, _ in phones}


K2_REPORT = """
import json
totals = [fsa.get_tot_scores(use_double_scores=True, log_semiring=log).tolist() for log in (False, True)]
best = k2.shortest_path(fsa, use_double_scores=True)
print(json.dumps([[best[i].labels.tolist() for i in range(best.shape[0])], *totals]))
"""


def compare_with_k2(python, export, scratch):
    """Through the lines that the folders' READMEs give: from .pt files, and from the Kaldi text with no dasr."""
    archive = dasr.open_lattices(export)
    archive.write(scratch / "k2", "k2")
    from_text = snippet(export, "k2") + "fsa = k2.create_fsa_vec(list(fsas.values()))"
    for folder, code in ((scratch / "k2", snippet(scratch / "k2", "k2")), (export, from_text)):
        report = json.loads(subprocess.check_output([python, "-I", "-c", code + K2_REPORT], cwd=folder))
        for entry, labels, best, total in zip(dasr.open_lattices(folder), *report, strict=True):
            lattice, scores = entry.lattice, entry.lattice.scores(entry.weights)
            assert best == pytest.approx(scores[best_path(lattice, entry.weights)].sum(), abs=TIE)
            assert total == pytest.approx(lattice.sweep(scores, total=True)[-1], abs=TIE)
            tokens = tuple(entry.description.symbols[label] for label in labels if label > 0)
            assert ranked(entry, 20)[tokens] == pytest.approx(best, abs=TIE)
