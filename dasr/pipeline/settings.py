"""Reading the configuration: conf/defaults.yaml, then a recipe's recipe.yaml, then --set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from dasr.core.errors import UserError, listing, suggest
from dasr.core.yaml_files import TextLoader, line_of, read_yaml
from dasr.pipeline.config import Config
from dasr.pipeline.recipe import Recipe, resource

PATH_KEYS = [("corpus", "dir"), ("lexicon", "path"), ("lm", "arpa"), ("adapt", "model"), ("decode", "k2_python")]
PATH_KEYS += [("corpus", "noise"), ("grammar", "path"), ("dialogue", "domain"), ("dialogue", "emotion_model")]
# Each is a folder, or else a name.
HUB_KEYS = [("pretrained", "model"), ("grammar", "whisper", "model"), ("emotion", "encoder")]


def load_config(recipe: Recipe, settings: Sequence[str] = (), corpus_dir: Path | None = None) -> Config:
    """Relative paths start from the recipe's folder in its file, and from the current folder in `settings`."""
    values = read_yaml(resource("conf") / "defaults.yaml")
    origins: dict[tuple[str, ...], str] = {}
    path = recipe.folder / "recipe.yaml"
    changes = read_yaml(path)
    for key, value in _leaves(changes, values):
        origins[key] = f"{path}, line {line_of(key, path)}"
        _assign(values, key, value, origins[key], recipe.folder)
    for setting in settings:
        name, equals, text = setting.partition("=")
        try:
            changes = {name.strip(): yaml.load(text, TextLoader)}
        except yaml.YAMLError:
            equals = ""
        if not equals:
            raise UserError(
                f'--set {setting}: expected KEY=VALUE, such as lm.order=2 or "decode.compare=[mono, tri1]".'
            )
        for key, value in _leaves(changes, values):
            origins[key] = f"--set {setting}"
            _assign(values, key, value, origins[key], Path.cwd())
    if corpus_dir:
        values["corpus"]["dir"] = corpus_dir.resolve()
    _imply(values)
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        problems = []
        for item in error.errors():
            origin = next(
                (text for key, text in origins.items() if item["loc"][: len(key)] == key), "conf/defaults.yaml"
            )
            problems.append(f"{origin}: {'.'.join(map(str, item['loc']))} is {item['input']!r}. {item['msg']}.")
        raise UserError(f"The configuration is wrong:\n{listing(problems)}") from None


def _imply(values: dict[str, Any]) -> None:
    """A corpus's grammar is used, by a pretrained model; and the neural model to decode with is a hybrid."""
    corpus, grammar, neural = values["corpus"]["dir"], values["grammar"], values["neural"]
    if corpus and not grammar["path"] and neural["kind"] in (None, "pretrained"):
        grammar["path"] = next(Path(corpus).glob("grammar.yaml"), None)
    if not neural["kind"]:
        neural["kind"] = (
            "pretrained" if grammar["path"] else "hybrid" if values["decode"]["model"] == "neural" else None
        )


def _leaves(changes: dict[str, Any], known: Any, prefix: tuple[str, ...] = ()) -> list[tuple[tuple[str, ...], Any]]:
    """Each option that `changes` sets. Its keys may be nested or dotted, with dashes or underscores."""
    leaves = []
    for name, value in changes.items():
        key, inner = tuple(str(name).replace("-", "_").split(".")), known
        for part in key:
            inner = inner.get(part) if isinstance(inner, dict) else None
        is_group = isinstance(inner, dict) and key[-1] not in ("respell", "names", "arguments")
        leaves += (
            _leaves(value or {}, inner, prefix + key)
            if is_group and isinstance(value, dict | None)
            else [(prefix + key, value)]
        )
    return leaves


def _assign(values: dict[str, Any], key: tuple[str, ...], value: Any, origin: str, base: Path) -> None:
    known = [name for name, _ in _leaves(values, values)]
    if key not in known:
        name, names = ".".join(key), [".".join(name) for name in known]
        within = [other for other in names if other.startswith(f"{name}.") or other.endswith(f".{name}")]
        raise UserError(f'{origin}: there is no option "{name}". {suggest(name, within or names)}')
    group = values
    for part in key[:-1]:
        group = group[part]
    if key in PATH_KEYS and value:
        path = base / Path(str(value)).expanduser()
        # An environment's Python is a link, and means something else once it is followed.
        value = path.absolute() if key == ("decode", "k2_python") else path.resolve()
    if key in HUB_KEYS and value and (folder := base / Path(str(value)).expanduser()).is_dir():
        value = str(folder.resolve())
    group[key[-1]] = value
