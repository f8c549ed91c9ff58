"""The operations on a stream of lattices. Nothing is read until it is iterated or written."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dasr.core.errors import UserError, suggest
from dasr.core.executor import Executor
from dasr.core.files import keyed_lines, write_lines
from dasr.exchange.description import CHECKSUMS, Description, changed_files, is_frame_shift
from dasr.exchange.entry import Entry, require
from dasr.exchange.formats import FORMATS, Settings, by_suffix
from dasr.exchange.inputs import Inputs
from dasr.exchange.language_model import ArpaModel, Rescoring
from dasr.exchange.stream import Stream
from dasr.exchange.timed import alignments
from dasr.exchange.writing import write_archive
from dasr.lang.scoring import Errors
from dasr.lang.text import scored_words, tokens
from dasr.lattice.bundle import Bundle
from dasr.lattice.lattice import Weights
from dasr.lattice.prune import prune_bundle

if TYPE_CHECKING:
    from lhotse import SupervisionSet

MOST_HYPOTHESES = 1_000_000


def open_lattices(
    *paths: Path | str,
    format: str | None = None,
    like: Path | str | None = None,
    symbols: Path | str | None = None,
    acoustic_scale: float | None = None,
    insertion_penalty: float | None = None,
    frame_shift: float | None = None,
    nj: int | None = None,
) -> "Archive":
    """Files, folders, or "-" for standard input. Symbols and scales are their folder's, or that of `like`.

    A file's own scales come before its folder's, and the arguments come before both.
    """
    if not Weights(1.0 if acoustic_scale is None else acoustic_scale, insertion_penalty or 0.0).in_range:
        raise UserError("The acoustic scale must lie from 1e-6 to 1e6, and the insertion penalty within 1e6 of 0.")
    if frame_shift is not None and not is_frame_shift(frame_shift):
        raise UserError(f"The frame shift is {frame_shift}. Give it in seconds, such as 0.01.")
    inputs = Inputs([Path(path) for path in paths], format)
    description = Description.read(Path(like)) if like else inputs.description()
    if symbols:
        description = description.with_symbols(Path(symbols))
    description = replace(description, frame_shift=frame_shift or description.frame_shift)

    weigh = partial(description.weighed, acoustic_scale=acoustic_scale, insertion_penalty=insertion_penalty)
    return Archive(inputs, description, Executor(nj), (weigh,))


class Archive(Stream):
    def __iter__(self) -> Iterator[Entry]:
        return self.map(lambda entry: entry)

    def __getitem__(self, key: str) -> Entry:
        """Reads as far as that utterance."""
        if found := next((entry for entry in self if entry.id == key), None):
            return found
        raise UserError(f'{self.inputs.files[0]} has no utterance "{key}".')

    def prune(self, beam: float) -> "Archive":
        """Keeps the arcs on paths within `beam` of the best."""
        if not beam >= 0:
            raise UserError(f"The beam is {beam}, but it may not be negative.")
        return replace(self, steps=(*self.steps, lambda bundle: prune_bundle(bundle, require(bundle.weights), beam)))

    def rescore(self, lm: Path | str, old: Path | str | None = None, exact: bool = False) -> "Archive":
        """Puts an ARPA model's scores in place of the old one's, which is the folder's unless `old` names another.

        `old` may also be "none", to add to the graph scores, or "all", to replace them whole.
        """
        symbols, own = self.description.symbols, self.description.lm
        before = own if old is None and isinstance(own, ArpaModel) else None
        if old not in (None, "none", "all"):
            before = ArpaModel(Path(old), symbols)
        rescoring = Rescoring(before, ArpaModel(Path(lm), symbols), old == "all", exact)

        def step(bundle: Bundle) -> Bundle:
            if bundle.union.label.any() and len(symbols) == 1:
                raise UserError("rescoring needs the labels' words. Give --symbols, or --like.")
            if not (before or old) and bundle.union.graph.any():
                raise UserError("the model whose scores must come out is not known. Give it with --old-lm.")
            return Bundle.of(self.each(bundle, lambda e: (e.id, rescoring(e.lattice))), bundle.weights, bundle.file)

        return replace(self, steps=(*self.steps, step), description=self.description.with_lm(rescoring.new))

    def write(self, out: Path | str = "-", to: str | None = None, nbest: int | None = None, mbr: bool = False) -> None:
        """In the format `to`, or else that of `out`'s suffix, or else the input's.

        N-best lists have `nbest` hypotheses: by default 10, or all of them if the input is such lists.
        """
        if nbest is None:
            nbest = MOST_HYPOTHESES if self.inputs.form == "nbest" else 10
        name = to or by_suffix(Path(out)) or self.inputs.form
        if name not in FORMATS:
            raise UserError(f'There is no format "{name}". {suggest(name, FORMATS)}')
        if not 1 <= nbest <= MOST_HYPOTHESES:
            raise UserError(f"An N-best list has from 1 to {MOST_HYPOTHESES} hypotheses, not {nbest}.")
        write_archive(self, out, name, Settings(nbest, mbr))

    def oracle(self, reference: Path | str, paths: Path | str | None = None) -> Errors:
        """The errors of the paths closest to a Kaldi text file, which `paths` gets. A missing lattice is empty."""
        texts, errors = {key: text for key, (_, text) in keyed_lines(Path(reference)).items()}, [Errors()]
        unseen = set(texts)

        def closest(entry: Entry) -> tuple[list[str], Errors]:
            if entry.id not in texts:
                raise UserError(f"it is not in {reference}.")
            words = scored_words(tokens(texts[entry.id]))
            if len(self.description.symbols) == 1 and entry.lattice.label.any() and not all(map(str.isdecimal, words)):
                raise UserError(f"its labels are numbers, and {reference} has words. Give --symbols, or --like.")
            found = entry.oracle(words)
            return [entry.id, *found], Errors.between(words, scored_words(found))

        def lines() -> Iterator[str]:
            for fields, own in self.map(closest):
                unseen.discard(fields[0])
                errors[0] = Errors.sum([errors[0], own])
                yield " ".join(fields)

        if paths:
            write_lines(Path(paths), lines())
        else:
            for _ in lines():
                pass
        return Errors.sum([*errors, *(Errors.between(scored_words(tokens(texts[key])), []) for key in unseen)])

    def summary(self) -> dict[str, Any]:
        """Sizes and scales. Raises a UserError if a file of the folder does not match its checksum."""

        def sizes(bundle: Bundle) -> tuple[list[int], Weights | None]:
            union, ends = bundle.union, bundle.firsts[1:] - 1
            return [
                len(ends),
                union.num_states,
                union.num_arcs,
                int(union.times[ends].sum()),
                len(union.ids),
            ], bundle.weights

        totals, weights = np.zeros(5, np.int64), self.description.weights
        for counts, weights in self.map_bundles(sizes):  # noqa: B007
            totals += counts
        for home in self.inputs.homes:
            if (home / CHECKSUMS).exists() and (changed := changed_files(home)):
                raise UserError(f"{home}: these files do not match {CHECKSUMS}: {', '.join(changed[:20])}.")
        lattices, states, arcs, frames, covered = totals.tolist()
        figures = {"format": self.inputs.form, "lattices": lattices, "states": states, "arcs": arcs, "frames": frames}
        figures["depth"] = round(covered / frames, 2) if frames else None
        figures |= {name: weights and getattr(weights, name) for name in ("acoustic_scale", "insertion_penalty")}
        return figures | {
            key: self.description.info[key] for key in ("model", "model_sha256") if key in self.description.info
        }

    def attach(self, supervisions: "SupervisionSet", mbr: bool = False) -> "SupervisionSet":
        """Copies of lhotse supervisions. Those with a lattice of the same id get its best tokens as alignments."""
        from lhotse import SupervisionSet
        from lhotse.supervision import AlignmentItem

        unit = self.description.info.get("unit", "words")
        found: Mapping[str, Any] = dict(self.map(lambda e: (e.id, (e.origin.start, alignments(e.best(mbr), unit)))))

        def aligned(supervision: Any) -> Any:
            start, kinds = found.get(supervision.id, (0, {}))
            shift = supervision.start - start
            new = {kind: [AlignmentItem(*row).with_offset(shift) for row in rows] for kind, rows in kinds.items()}
            return replace(supervision, alignment=(supervision.alignment or {}) | new) if new else supervision

        return SupervisionSet.from_segments(map(aligned, supervisions))
