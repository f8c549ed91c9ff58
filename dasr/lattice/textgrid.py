"""Praat's TextGrid format, in its long text form."""

from collections.abc import Mapping, Sequence

from dasr.lattice.readout import TimedToken


def textgrid_lines(tiers: Mapping[str, Sequence[TimedToken]], frames: int, shift: float, offset: float) -> list[str]:
    """Times are `offset + frame * shift`. The gaps between tokens become empty intervals."""

    def span(indent: str, start: int, end: int) -> list[str]:
        return [f"{indent}xmin = {offset + start * shift:.3f}", f"{indent}xmax = {offset + end * shift:.3f}"]

    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *span("", 0, frames)]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, tokens) in enumerate(tiers.items(), 1):
        intervals, at = [], 0
        for token, start, end, _ in [*tokens, TimedToken("", frames, frames)]:
            intervals += [interval for interval in (("", at, start), (token, start, end)) if interval[1] < interval[2]]
            at = end
        lines += [f"    item [{number}]:", '        class = "IntervalTier"', f'        name = "{name}"']
        lines += [*span(" " * 8, 0, frames), f"        intervals: size = {len(intervals)}"]
        for index, (token, start, end) in enumerate(intervals, 1):
            text = token.replace('"', '""')
            lines += [f"        intervals [{index}]:", *span(" " * 12, start, end), f'            text = "{text}"']
    return lines
