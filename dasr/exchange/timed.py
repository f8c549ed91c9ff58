"""Tokens in time, and the formats that list them: CTM and lhotse's alignments."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dasr.core.files import write_lines
from dasr.exchange.description import Origin


class TimedToken(NamedTuple):
    """Times are seconds in the recording."""

    token: str
    start: float
    end: float
    confidence: float = 1.0
    phones: "tuple[TimedToken, ...]" = ()

    def to_json(self) -> dict[str, Any]:
        phones = [{"token": phone.token, "start": phone.start, "end": phone.end} for phone in self.phones]
        return self._asdict() | {"phones": phones}


def tiers(tokens: Sequence[TimedToken], unit: str) -> dict[str, Sequence[TimedToken]]:
    """The tokens and, if they are words with phones, those too."""
    phones = [phone for token in tokens for phone in token.phones]
    return {unit: tokens} | ({"phones": phones} if phones and unit == "words" else {})


def alignments(tokens: Sequence[TimedToken], unit: str) -> dict[str, list[tuple[str, float, float, float]]]:
    """lhotse's items of symbol, start, duration and score, under its names "word" and "phone"."""
    return {
        name.removesuffix("s"): [(t.token, t.start, round(t.end - t.start, 6), t.confidence) for t in tier]
        for name, tier in tiers(tokens, unit).items()
    }


def ctm_lines(origin: Origin, tokens: Iterable[TimedToken]) -> list[str]:
    place = f"{origin.recording} {origin.channel}"
    return [f"{place} {t.start:.2f} {t.end - t.start:.2f} {t.token} {t.confidence:.3f}" for t in tokens]


def write_ctm(path: Path, lines: Iterable[str]) -> None:
    """Sorted, as sclite needs."""

    def place(line: str) -> tuple[str, str, float]:
        recording, channel, start, _ = line.split(maxsplit=3)
        return recording, channel, float(start)

    write_lines(path, sorted(lines, key=place))
