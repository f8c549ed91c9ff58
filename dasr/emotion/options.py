"""Options of the emotion models."""

from dasr.core.options import Options


class EmotionOptions(Options):
    encoder: str | None
    negative: list[str]
    leave_speakers_out: bool
