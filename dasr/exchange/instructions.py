"""The README of a folder of lattices: what its files are, and a few lines that load them in each tool."""

from collections.abc import Container

from dasr.lattice.lattice import Weights

_FILES = {
    "lat.txt.gz": "Kaldi compact lattices, as text. Costs are unscaled, and there is one transition id a frame",
    "lat.ark": "Kaldi compact lattices, binary. Costs are unscaled, and there is one transition id a frame",
    "symbols.txt": "The labels' tokens",
    "info.json": "The scales, the frame shift, and the acoustic model's name and SHA-256",
    "lm.arpa.gz": "The language model whose scores are in the graph scores",
    "lm.arpa": "The language model whose scores are in the graph scores",
    "transitions.mdl": "A Kaldi transition model that explains the ids, with phones.txt and word_boundary.int",
    "utt2ctm": "Each utterance's recording, channel and start in seconds",
    "nbest.jsonl": "N-best lists, with acoustic, graph and language-model scores apart",
    "best.txt": "The best paths, as Kaldi text",
    "best.ctm": "The best paths in the recordings' time, with calibrated confidences",
    "supervisions.jsonl.gz": "The best paths as lhotse supervisions, with alignments",
}

_KALDI = """## Kaldi

```bash
lattice-add-penalty --word-ins-penalty={penalty} '{archive}' ark:- |
  lattice-best-path --acoustic-scale={scale} --word-symbol-table=symbols.txt ark:- ark,t:-
```
"""
_KALDI_PHONES = """Word times, and phone lattices:

```bash
lattice-align-words word_boundary.int transitions.mdl '{archive}' ark:- |
  lattice-add-penalty --word-ins-penalty={penalty} ark:- ark:- |
  lattice-1best --acoustic-scale={scale} ark:- ark:- | nbest-to-ctm ark:- -
lattice-to-phone-lattice transitions.mdl '{archive}' ark:/dev/null
```
"""
_K2 = """## k2

```python
import glob, k2, torch

fsa = k2.create_fsa_vec([k2.Fsa.from_dict(torch.load(path)) for path in sorted(glob.glob("*.pt"))])
fsa.scores = {scale} * (fsa.scores - fsa.lm_scores) + fsa.lm_scores - {penalty} * (fsa.labels > 0)
best = k2.shortest_path(fsa, use_double_scores=True)  # `frames` is each arc's length
```
"""
_K2_FROM_TEXT = """## k2

```python
import gzip, k2

fsas = {{}}
for entry in gzip.open("lat.txt.gz", "rt").read().split("\\n\\n")[:-1]:
    key, *rows = entry.split("\\n")
    lines = []
    for *arc, weight in map(str.split, rows):
        graph, acoustic = (-float(cost) for cost in weight.split(",")[:2])
        source, target, label = arc if len(arc) == 3 else (arc[0], int(arc[0]) + 1, -1)
        lines.append(f"{{source}} {{target}} {{label}} {{{scale} * acoustic + graph - {penalty} * (int(label) > 0)}}")
    fsas[key] = k2.Fsa.from_str("\\n".join([*lines, str(target)]), acceptor=True)
```
"""
_HTK = """## HTK

Each `.slf` file has its scales in its header. In HTK's options they are `-s {weight:g} -p {bonus:g}`.
"""
_OPENFST = """## OpenFst

The scales have been applied: `fstcompile ID.fst.txt | fstshortestpath | fstprint --osymbols=symbols.txt`.
"""
_LHOTSE = """## lhotse

```python
import lhotse

supervisions = lhotse.load_manifest("supervisions.jsonl.gz")
```
"""
_DASR = """## dasr

`dasr lattice convert . --to slf -o ../slf/` writes HTK lattices; `--to k2` and `--to openfst` work alike. In Python,
`dasr.open_lattices(".")` reads this folder. `sha256sum -c SHA256SUMS` checks it.
"""


def instructions(form: str, weights: Weights | None, files: Container[str]) -> str:
    scale, penalty = (weights.acoustic_scale, weights.insertion_penalty) if weights else (1.0, 0.0)
    ranking = f"Paths rank by `{scale:.6g} * acoustic + graph - {penalty:g} * tokens`, in natural logs."
    table = [
        "| File | Content |",
        "|---|---|",
        *(f"| `{name}` | {text} |" for name, text in _FILES.items() if name in files),
    ]
    parts = {
        "kaldi": [_KALDI, _KALDI_PHONES * ("transitions.mdl" in files), _K2_FROM_TEXT],
        "kaldi-binary": [_KALDI, _KALDI_PHONES * ("transitions.mdl" in files)],
        "k2": [_K2],
        "slf": [_HTK],
        "openfst": [_OPENFST],
    }[form] + [_LHOTSE * ("supervisions.jsonl.gz" in files), _DASR]
    archive = "ark:gunzip -c lat.txt.gz |" if form == "kaldi" else "ark:lat.ark"
    values = {"scale": scale, "penalty": penalty, "weight": 1 / scale, "bonus": 0 - penalty / scale, "archive": archive}
    opening = ranking if weights else "The acoustic scale is not known. Put it in place of 1.0 below."
    return "\n".join(
        ["# Lattices\n", f"{opening}\n", *table, "", *(part.format(**values) for part in parts if part)]
    ).strip()
