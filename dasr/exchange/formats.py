"""The formats: how each is recognised, read and written."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from dasr.core.errors import UserError
from dasr.core.files import encode_lines
from dasr.exchange.description import Description
from dasr.exchange.entry import Entry, require
from dasr.exchange.k2_dict import k2_file, read_k2
from dasr.exchange.kaldi_binary import MAGIC, kaldi_binary, read_kaldi_binary
from dasr.exchange.kaldi_text import fst_text, kaldi_text, read_kaldi_text
from dasr.exchange.openfst import read_openfst
from dasr.exchange.posteriors import posterior_lines
from dasr.exchange.slf import read_slf, slf
from dasr.exchange.source import Source
from dasr.exchange.symbols import Symbols
from dasr.exchange.textgrid import textgrid_lines
from dasr.exchange.timed import ctm_lines, tiers
from dasr.lattice.bundle import Bundle

Content = bytes | memoryview
Reader = Callable[[Source, Symbols, float], Iterator[Bundle]]


class Settings(NamedTuple):
    nbest: int = 10
    mbr: bool = False


class Format(NamedTuple):
    """It has one of the two writers. `file` is the name that it takes in a folder, where `*` is an utterance's id."""

    suffix: str
    file: str | None = None
    read: Reader | None = None
    write_bundle: Callable[[Bundle, Description], memoryview] | None = None
    write_entry: Callable[[Entry, Settings], bytes] | None = None
    numbered: bool = False  # its labels need a symbol table
    streams: bool = True
    scaled: bool = False  # its scores have the weights applied
    alone: Callable[[Content], Content] = lambda content: content  # one lattice, as it is in a file of its own


def _read_json(source: Source, symbols: Symbols, frame_shift: float) -> Iterator[Bundle]:
    from dasr.exchange.json_lines import read_json_lattices  # pydantic is slow to import

    return read_json_lattices(source, symbols, frame_shift)


def _json(entry: Entry, name: str, rows: Iterable[object]) -> bytes:
    return encode_lines([json.dumps({"id": entry.id, name: list(rows)}, ensure_ascii=False)])


def nbest_line(entry: Entry, settings: Settings) -> bytes:
    return _json(entry, "hypotheses", (hypothesis.to_json() for hypothesis in entry.nbest(settings.nbest)))


def _ctm(entry: Entry, settings: Settings) -> bytes:
    return encode_lines(ctm_lines(_timed(entry).origin, entry.best(settings.mbr, phones=False)))


def _textgrid(entry: Entry, settings: Settings) -> bytes:
    start, length = _timed(entry).origin.start, entry.lattice.num_frames * entry.description.frame_shift
    found = tiers(entry.best(settings.mbr), entry.description.info.get("unit", "words"))
    return encode_lines(textgrid_lines(found, start, start + length))


def _timed(entry: Entry) -> Entry:
    if not entry.lattice.num_frames and entry.lattice.label.any():
        raise UserError("this lattice has no times.")
    return entry


FORMATS = {
    "kaldi": Format(".txt", "lat.txt.gz", read_kaldi_text, lambda bundle, _: kaldi_text(bundle), numbered=True),
    "kaldi-binary": Format(".ark", "lat.ark", read_kaldi_binary, lambda bundle, _: kaldi_binary(bundle), numbered=True),
    "slf": Format(".slf", "*.slf", read_slf, write_entry=lambda entry, _: encode_lines(slf(entry))),
    "openfst": Format(
        ".fst.txt",
        "*.fst.txt",
        read_openfst,
        lambda b, _: fst_text(b, require(b.weights)),
        numbered=True,
        scaled=True,
        alone=lambda content: bytes(content).partition(b"\n")[2][:-1],  # with no key above, and no blank line below
    ),
    "k2": Format(".pt", "*.pt", read_k2, write_entry=lambda e, _: k2_file(e.lattice), numbered=True, streams=False),
    "nbest": Format(".jsonl", read=_read_json, write_entry=nbest_line),
    "confusion": Format(
        "", read=_read_json, write_entry=lambda e, _: _json(e, "bins", (b._asdict() for b in e.confusion()))
    ),
    "posteriors": Format("", write_bundle=posterior_lines),
    "text": Format("", write_entry=lambda e, settings: encode_lines([" ".join([e.id, *e.tokens(settings.mbr)])])),
    "words": Format(
        "", write_entry=lambda e, settings: _json(e, "tokens", (t.to_json() for t in e.best(settings.mbr)))
    ),
    "ctm": Format(".ctm", write_entry=_ctm),
    "textgrid": Format(".TextGrid", "*.TextGrid", write_entry=_textgrid, streams=False),
}

_SIGNS = {
    "k2": rb"\APK\x03\x04",
    "kaldi-binary": rb"\A\S+ " + re.escape(MAGIC),
    "confusion": rb'\A\s*\{[^[]*"bins"',
    "nbest": rb"\A\s*\{",
    "slf": rb"\A\s*(#|(VERSION|V|UTTERANCE|U|N|NODES|L|LINKS|[a-z]+)=\S+\s+(\S+=|#))",
    "kaldi": rb"(?m)^[ \t]*\d+[ \t]\S*(?:[ \t]+\S+){0,3}?[ \t]*[-+.\deE]+,[-+.\d]",
    "openfst": rb"\A\s*\d+[ \t]+[-.\d]|(?m:^)\d+[ \t]+\d+([ \t]+\S+){2}\s",
}


def detect(source: Source) -> str:
    """By the first bytes. A table with no weights at all is Kaldi's, unless it is named like OpenFst's."""
    usual = "openfst" if ".fst" in Path(source.name).suffixes else "kaldi"
    return next((name for name, sign in _SIGNS.items() if re.search(sign, source.head[:8192])), usual)


def by_suffix(path: Path) -> str | None:
    name = path.name.removesuffix(".gz")
    named = [key for key, form in FORMATS.items() if form.suffix and name.endswith(form.suffix)]
    return max(named, key=lambda key: len(FORMATS[key].suffix), default=None)
