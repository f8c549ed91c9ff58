"""Praat's TextGrid format, in its long text form."""

from collections.abc import Mapping, Sequence

from dasr.exchange.timed import TimedToken


def textgrid_lines(tiers: Mapping[str, Sequence[TimedToken]], first: float, last: float) -> list[str]:
    """From `first` to `last`, in seconds. The gaps between tokens become empty intervals."""

    def span(indent: str, start: float, end: float) -> list[str]:
        return [f"{indent}xmin = {start:.3f}", f"{indent}xmax = {end:.3f}"]

    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *span("", first, last)]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, tokens) in enumerate(tiers.items(), 1):
        intervals, at = [], first
        for token, start, end, *_ in [*tokens, TimedToken("", last, last)]:
            intervals += [part for part in (("", at, start), (token, start, end)) if part[2] - part[1] > 1e-4]
            at = end
        lines += [f"    item [{number}]:", '        class = "IntervalTier"', f'        name = "{name}"']
        lines += [*span(" " * 8, first, last), f"        intervals: size = {len(intervals)}"]
        for index, (token, start, end) in enumerate(intervals, 1):
            text = token.replace('"', '""')
            lines += [f"        intervals [{index}]:", *span(" " * 12, start, end), f'            text = "{text}"']
    return lines
