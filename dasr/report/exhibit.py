"""One case as the error browser shows it, as JSON. Every part has a bounded size."""

import base64
import io
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import soundfile

from dasr.acts.turn import Turn
from dasr.core.arrays import FloatArray
from dasr.corpus.audio import AudioError
from dasr.corpus.utterance import Utterance
from dasr.features.log_mel import LogMel
from dasr.features.mfcc import FRAME_SHIFT
from dasr.lattice.lattice import Lattice
from dasr.lattice.paths import arc_posteriors, best_path
from dasr.lattice.prune import prune
from dasr.lattice.readout import Readout
from dasr.report.cases import Case

RATE = 16_000
LONGEST_SECONDS = 40  # that are played and drawn
MOST_COLUMNS = 400  # of a spectrogram
RANGE = 12.0  # of its log energies
HYPOTHESES = 10
MORE_ARCS = 60  # beside the best path's
MOST_TOKENS = 400


def exhibit(case: Case, turn: Turn | None, evidence: Mapping[str, Sequence[tuple[str, float]]]) -> dict[str, Any]:
    u, decision = case.utterance, case.decision or {}
    lists = {"words": turn.words, "phones": turn.phones} if turn and case.heard is not None else {}
    return {
        "id": u.id,
        "speaker": u.speaker,
        "text": u.text,
        "heard": None if case.heard is None else " ".join(case.heard),
        "pairs": case.pairs and case.pairs[:MOST_TOKENS],
        "errors": case.errors,
        "truth": u.act,
        "context": u.context,
        "act": decision.get("act"),
        "right": case.right,
        "scores": sorted(decision.get("scores", {}).items(), key=lambda item: -item[1])[:5],
        "detectors": [[name, act, evidence.get(name, [])] for name, act in decision.get("detectors", {}).items()],
        "slots": decision.get("slots", []),
        "nbest": {
            unit: [[" ".join(one.tokens[:MOST_TOKENS]), round(one.posterior, 4)] for one in own[:HYPOTHESES]]
            for unit, own in lists.items()
            if own
        },
    }


def lattice_view(lattice: Lattice, readout: Readout, frame_shift: float) -> dict[str, Any]:
    """Its likeliest arcs, as [source, target, token, posterior, whether on the best path], and the states' times."""
    weights, whole = readout.weights, lattice.num_arcs
    lattice = prune(lattice, weights, np.inf, len(best_path(lattice, weights)) + MORE_ARCS)
    best = np.isin(np.arange(lattice.num_arcs), best_path(lattice, weights))
    labels = [readout.symbols[label] if label else "" for label in lattice.label.tolist()]
    columns = lattice.source, lattice.target, np.array(labels), arc_posteriors(lattice, weights).round(3), best
    arcs = list(zip(*(column.tolist() for column in columns), strict=True))[: MOST_TOKENS + MORE_ARCS]
    return {"arcs": arcs, "times": (lattice.times * frame_shift).round(2).tolist(), "whole": whole}


def sound_view(utterance: Utterance) -> dict[str, Any] | None:
    """MP3, which every browser plays, and a byte for each point of a mel spectrogram. None if it is unreadable."""
    end = min(utterance.end or 0, utterance.start + LONGEST_SECONDS)
    try:
        samples = utterance.audio.read(RATE, utterance.start, end, utterance.channel)
    except AudioError:
        return None
    if not len(energies := _log_mel()(samples)):
        return None
    soundfile.write(mp3 := io.BytesIO(), samples.clip(-1, 1), RATE, format="mp3", compression_level=0.6)
    levels = _shrunk(energies)
    shades = (255 * (1 + (levels - levels.max()) / RANGE).clip(0, 1)).astype(np.uint8)
    return {
        "mp3": base64.b64encode(mp3.getbuffer()).decode(),
        "seconds": round(len(energies) * FRAME_SHIFT, 2),
        "bins": shades.shape[1],
        "shades": base64.b64encode(shades.tobytes()).decode(),
    }


@cache
def _log_mel() -> LogMel:
    return LogMel(RATE)


def _shrunk(energies: FloatArray) -> FloatArray:
    return energies[np.linspace(0, len(energies) - 1, min(len(energies), MOST_COLUMNS)).round().astype(int)]
