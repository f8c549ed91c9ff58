"""Word confidences and minimum-Bayes-risk decoding, beside Kaldi's, and dasr reading Kaldi's decoder's lattices.

WORK is the folder that versus_kaldi.py filled.
"""

from collections import defaultdict
from pathlib import Path

import click
import kaldialign
import numpy as np
from kaldi import LM_WEIGHTS, Kaldi, archive
from process import FOLDER, markdown

import dasr
from dasr.core.files import keyed_lines
from dasr.exchange.archive import Archive
from dasr.lang.text import scored_words
from dasr.lattice.confidence import normalised_cross_entropy

Words = dict[str, list[tuple[str, float]]]  # by utterance: each word and its confidence


def judge(found: Words, reference: Path) -> dict[str, float | None]:
    right, confidences, errors, total = [], [], 0, 0
    for key, (_, text) in keyed_lines(reference).items():
        scored = [(word, sure) for token, sure in found.get(key, []) for word in scored_words([token])]
        pairs = kaldialign.align(truth := scored_words(text.split()), [word for word, _ in scored], "")
        right += [r == h for r, h in pairs if h]
        confidences += [sure for _, sure in scored]
        errors, total = errors + sum(r != h for r, h in pairs), total + len(truth)
    nce = normalised_cross_entropy(np.clip(confidences, 0.001, 0.999), np.array(right))
    return {"Word error": 100 * errors / total, "NCE": nce}


def words_of(lattices: Archive, mbr: bool) -> Words:
    return dict(lattices.map(lambda entry: (entry.id, [(t.token, t.confidence) for t in entry.best(mbr)])))


@click.command(help=__doc__)
@click.argument("work", type=FOLDER)
def main(work: Path) -> None:
    kaldi = Kaldi(work / "0/kaldi", 1)
    decoded, reference = kaldi.folder / "exp/tri3/decode_lang_13", kaldi.folder / "data/test/text"
    symbols = kaldi.folder / "data/lang/words.txt"

    def by_kaldi(weight: int, mbr: bool) -> Words:
        options = f"--inv-acoustic-scale={weight} --decode-mbr={str(mbr).lower()} --confidence-digits=3"
        ctm = kaldi.output(
            f"lattice-to-ctm-conf {options} {archive(decoded)} - 2>/dev/null | utils/int2sym.pl -f 5 {symbols}"
        )
        found = defaultdict(list)
        for key, *_, word, sure in map(str.split, ctm.splitlines()):
            found[key].append((word, float(sure)))
        return found

    weight = min(LM_WEIGHTS, key=lambda w: judge(by_kaldi(w, False), reference)["Word error"] or 0)
    theirs, ours = (
        dasr.open_lattices(decoded, symbols=symbols, acoustic_scale=1 / weight),
        dasr.open_lattices(work / "0/dasr/export/test/words"),
    )
    rows = []
    for mbr in (False, True):
        systems = {
            "Kaldi on its own": by_kaldi(weight, mbr),
            "dasr on Kaldi's": words_of(theirs, mbr),
            "dasr on its own": words_of(ours, mbr),
        }
        rows += [{"Lattices": name, "MBR": mbr} | judge(found, reference) for name, found in systems.items()]
    click.echo(markdown(rows))
    search = f"lattice-best-path --lm-scale={weight} {archive(decoded)} ark,t:- 2>/dev/null"
    best = kaldi.output(f"{search} | utils/int2sym.pl -f 2- {symbols}")
    paths = {key: words for key, *words in map(str.split, best.splitlines())}
    for entry in theirs:
        if entry.tokens() != paths[entry.id]:
            posteriors = [round(hypothesis.posterior, 4) for hypothesis in entry.nbest(2)]
            click.echo(f"Kaldi has another best path for {entry.id}, whose two best have posteriors {posteriors}.")
    click.echo(f"{len(paths)} of Kaldi's best paths were compared, at its best weight on test, {weight}.")


if __name__ == "__main__":
    main()
