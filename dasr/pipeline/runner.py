"""Runs the steps that are missing or stale."""

import errno
import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic_core import to_jsonable_python
from rich.console import Console
from threadpoolctl import threadpool_limits

from dasr import __version__
from dasr.core.errors import UserError
from dasr.core.executor import Executor
from dasr.core.files import read_json, write_json
from dasr.pipeline.config import Config
from dasr.pipeline.hardware import open_executor
from dasr.pipeline.ledger import PRIVATE, RESULTS, Ledger, Record, file_digest, is_within
from dasr.pipeline.recipe import Recipe
from dasr.pipeline.results import collect_results
from dasr.pipeline.settings import load_config
from dasr.pipeline.step import NotNeeded, Step, load_steps
from dasr.pipeline.step_log import logging_to
from dasr.pipeline.usage import measure
from dasr.pipeline.work import WorkDir, has_audio, is_untranscribed

log = logging.getLogger(__name__)

LAST_STAGE = 12
SPEECH_STAGES, WORD_STAGES = range(2, 10), range(3, 11)
DELIVERED = ("export", "model")  # other people read these, so nothing stale may stay there


def run(
    recipe: str = "demo",
    corpus_dir: Path | str | None = None,
    work_dir: Path | str | None = None,
    stage: int | None = None,
    stop_stage: int = LAST_STAGE,
    nj: int | None = None,
    device: str = "auto",
    settings: Sequence[str] = (),
    only: str | None = None,
    cmd: str = "local",
) -> dict[str, Any]:
    """What `dasr run` does. Returns the content of results.json. `only` names a step's file, to redo just that."""
    found = Recipe.find(recipe)
    root = Path(work_dir or Path("work", found.name)).absolute()
    if stage is not None and stage > stop_stage:
        raise UserError(f"--stage {stage} comes after --stop-stage {stop_stage}, so there is nothing to run.")
    if cmd not in ("local", "slurm") and ":" not in cmd:
        raise UserError(f"--cmd {cmd}: expected local, slurm, or a Dask scheduler's address, such as tcp://node:8786.")
    config = load_config(found, settings, Path(corpus_dir) if corpus_dir else None)
    if not config.corpus.dir:
        config = load_config(found, settings, _last_corpus(root, config.corpus.reader))
    if config.corpus.dir and not config.corpus.dir.is_dir() and (corpus_dir or (stage or 0) <= 2):
        raise UserError(f"The corpus folder {config.corpus.dir} does not exist. Give its place with --corpus-dir.")
    steps = load_steps(found, config)
    console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)

    @cache
    def make_executor() -> Executor:
        """Called when a step first has to run, since trying a GPU takes seconds."""
        return stack.enter_context(open_executor(config, nj, device, cmd, root, console))

    with _minding_space(root), _locked(root), ExitStack() as stack:
        runner = _Runner(found, config, steps, Ledger(root), make_executor, console)
        console.print(f"Recipe {found.name}, in {root}")
        try:
            runner.run(stage, stop_stage, only)
        finally:
            results = runner.finish()
    return results


@contextmanager
def _minding_space(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise UserError(
            f"{root} cannot be written: {error.strerror}. Make room and run again: the work so far is kept."
        ) from error


def _last_corpus(root: Path, reader: str) -> Path | None:
    """The folder that this reader last read into the work folder."""
    for record in Ledger(root).records.values():
        options = record.fingerprint["options"]
        if record.stage == 1 and options.get("corpus.reader") == reader and options.get("corpus.dir"):
            return Path(options["corpus.dir"])
    return None


@contextmanager
def _locked(root: Path) -> Iterator[None]:
    (root / PRIVATE).mkdir(parents=True, exist_ok=True)
    lock = FileLock(root / PRIVATE / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"Another run is using {root}. Wait for it, or choose another --work-dir.") from None
    try:
        if (root / RESULTS).exists() and not (root / PRIVATE / "steps").exists():
            raise UserError(f"{root / RESULTS} is in the way, and dasr did not write it. Move it.")
        (root / PRIVATE / "steps").mkdir(exist_ok=True)
        yield
    finally:
        lock.release()


class _Runner:
    def __init__(
        self,
        recipe: Recipe,
        config: Config,
        steps: list[Step],
        ledger: Ledger,
        executor: Callable[[], Executor],
        console: Console,
    ) -> None:
        self.recipe, self.config, self.steps = recipe, config, steps
        self.ledger, self.executor, self.console = ledger, executor, console

    def run(self, first: int | None, last: int, only: str | None) -> None:
        chosen = [s for s in self.steps if (s.script.name == only if only else (first or 0) <= s.number <= last)]
        if only and not chosen:
            raise UserError(f"This configuration does not need {only}.")
        for number in range(min(last, max(step.number for step in self.steps)) + 1):
            steps = [step for step in self.steps if step.number == number]
            if not steps and not only and number >= (first or 0):
                self.console.print(f"[{number:2}] Not needed by this recipe.")
            for step in steps:
                reason = self.ledger.staleness(step.name, self._fingerprint(step))
                if step not in chosen:
                    if reason and chosen and number <= chosen[0].number and step.name in self.ledger.records:
                        self.console.print(f"Warning: stage {number} ({step.name}) is stale, since {reason}.")
                elif reason or first is not None or only:
                    self._execute(step, reason if step.name in self.ledger.records else None)
                else:
                    self.console.print(
                        f"[{number:2}] {step.title}: {self.ledger.records[step.name].not_needed or 'up to date'}."
                    )

    def finish(self) -> dict[str, Any]:
        current = self.ledger.current()
        for name, record in list(self.ledger.records.items()):
            shows_results = RESULTS in record.fingerprint["inputs"]
            if name not in current and record.stage > 8 and (shows_results or self._replaced(record)):
                self.ledger.discard(name)
        results = collect_results(self.recipe.name, self.config, self.ledger.root, self.ledger.current())
        write_json(self.ledger.root / RESULTS, results)
        return results

    def _replaced(self, record: Record) -> bool:
        """Whether a stale step's deliveries lie beside newer ones, which they no longer match."""
        newer = (file for other in self.ledger.current().values() for file in other.files)
        return all(any(is_within(f, top) for f in files for top in DELIVERED) for files in (record.files, newer))

    def _fingerprint(self, step: Step) -> dict[str, Any]:
        options: dict[str, Any] = {}
        for key, value in zip(step.options, step.values(self.config), strict=True):
            options |= _flat(key, to_jsonable_python(value))
        code = {step.script.name: file_digest(step.script), "dasr's version": __version__}
        return {"code": code, "options": options, "inputs": {path: self.ledger.digest_of(path) for path in step.reads}}

    def _require_inputs(self, step: Step) -> None:
        for path in step.reads:
            for other in self.steps[: self.steps.index(step)]:
                makes = any(is_within(path, out) or is_within(out, path) for out in other.writes)
                if makes and (damage := self.ledger.damage(other.name)):
                    raise UserError(
                        f"Stage {step.number} needs {path}, which stage {other.number} ({other.script.name}) makes, "
                        f"but {damage}. Run without --stage to make what is missing."
                    )

    def _execute(self, step: Step, reason: str | None) -> None:
        self._require_inputs(step)
        if RESULTS in step.reads:
            self.finish()
        executor = self.executor()
        self.console.print(f"[{step.number:2}] {step.title}{f', since {reason}' if reason else ''}")
        fingerprint, root = self._fingerprint(step), self.ledger.root
        partial = root / PRIVATE / "partial" / step.name
        marker = partial / "fingerprint.json"
        if step.resumes and marker.exists() and read_json(marker) == fingerprint:
            self.console.print("     resuming")
        else:
            shutil.rmtree(partial, ignore_errors=True)
            write_json(marker, fingerprint)
        work = WorkDir(root, partial, step, self.recipe, executor)
        figures, not_needed = None, None
        # BLAS rounds differently with each number of threads, and models would follow the machine's.
        with logging_to(root / "log" / f"{step.name}.log"), measure() as usage, threadpool_limits(1, "blas"):
            try:
                if step.number in SPEECH_STAGES and not has_audio(root):
                    raise NotNeeded("the corpus has no audio")
                if step.number in WORD_STAGES and is_untranscribed(root):
                    hint = ". A pretrained model can decode it: add --set neural.kind=pretrained" * (step.number == 4)
                    raise NotNeeded(f"the corpus has no transcripts{hint}")
                figures = step.action(work, *step.values(self.config))
            except NotNeeded as why:
                not_needed = f"not needed: {why}"
            log.info("Finished: %s", not_needed or figures or "")
        marker.unlink()
        record = Record(step.number, fingerprint, {}, figures or {}, usage, not_needed)
        self.ledger.commit(step.name, record, work.staging, work.watched)
        shutil.rmtree(partial)
        compiled = f", {usage['compile_seconds']:.1f} s of it compiling" if usage["compile_seconds"] else ""
        self.console.print(f"     {not_needed}" if not_needed else f"     {usage['seconds']:.1f} s{compiled}")


def _flat(key: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {key: value}
    return {name: leaf for part, inner in value.items() for name, leaf in _flat(f"{key}.{part}", inner).items()}
