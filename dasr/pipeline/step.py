"""A step: a function, and all that its result depends on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

from dasr.core.errors import UserError
from dasr.pipeline.config import Config
from dasr.pipeline.recipe import Recipe, load_script

Figures = dict[str, Any]
Action = Callable[..., Figures | None]


class NotNeeded(Exception):
    """Raised by a step that finds nothing to do. Its message says why."""


@dataclass(frozen=True)
class Step:
    number: int
    action: Action
    reads: Sequence[str]
    writes: Sequence[str]
    options: Sequence[str]
    trains: str | None
    each_model: bool
    resumes: bool
    script: Path = Path()
    model: str = ""

    @property
    def name(self) -> str:
        """A step that writes under a model's name is remembered for each model apart."""
        return (
            f"{self.script.stem}.{self.model}"
            if any(f"/{self.model}/" in path for path in self.writes) and not self.trains
            else self.script.stem
        )

    @property
    def title(self) -> str:
        summary = (self.action.__globals__["__doc__"] or self.script.stem).partition("\n")[0].rstrip(".")
        return f"{summary} ({self.model})" if self.each_model else summary

    def values(self, config: Config) -> list[Any]:
        return [reduce(getattr, key.split("."), config) for key in self.options]

    def for_model(self, model: str, script: Path, gmm: str = "none") -> "Step":
        reads, writes = ([path.format(model=model, gmm=gmm) for path in paths] for paths in (self.reads, self.writes))
        return replace(self, reads=reads, writes=writes, script=script, model=model)


def stage(
    number: int,
    reads: Sequence[str] = (),
    writes: Sequence[str] = (),
    options: Sequence[str] = (),
    trains: str | None = None,
    each_model: bool = False,
    resumes: bool = False,
) -> Callable[[Action], Step]:
    """Makes a step of a function that takes a `WorkDir`, then the value of each of `options`.

    The function can reach nothing else, so the step's fingerprint is complete. It may return figures for results.json.

    reads, writes: paths under the work folder. `{model}` is the exported model, or with `each_model` each decoded one.
        `{gmm}` is the last GMM model.
    trains: the model that it makes. It is left out of runs that do not train that model.
    resumes: after a kill, it finds its unfinished output and its checkpoint as it left them.
    """
    return lambda action: Step(number, action, reads, writes, options, trains, each_model, resumes)


def load_steps(recipe: Recipe, config: Config) -> list[Step]:
    """In the order of their stages, then of their files' names."""
    steps = []
    for script in recipe.step_files():
        found = [value for value in vars(load_script(script)).values() if isinstance(value, Step)]
        if len(found) != 1:
            raise UserError(f"{script} must define one function with @stage, not {len(found)}.")
        step = found[0]
        if step.trains in (None, *config.trained):
            models = config.decoded if step.each_model else [step.trains or config.model]
            steps += [step.for_model(model, script, *config.gmms[-1:]) for model in models]
    return sorted(steps, key=lambda step: step.number)
