"""Reading YAML, and finding a key's line for a message."""

import re
from pathlib import Path
from typing import Any

import yaml

from dasr.core.errors import UserError, line_error


class TextLoader(yaml.SafeLoader):
    """Leaves every scalar but null as text, so that the word "no" is not false. Options convert their own values."""


for _tag in ("bool", "int", "float", "timestamp"):
    TextLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def read_yaml(path: Path) -> dict[str, Any]:
    """A file of `key: value` pairs."""
    try:
        content = yaml.load(path.read_bytes(), TextLoader)
    except yaml.MarkedYAMLError as error:
        raise line_error(path, error.problem_mark.line + 1 if error.problem_mark else 1, f"{error.problem}.") from error
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not UTF-8 text. Save the file as UTF-8.") from error
    if not isinstance(content, dict | None):
        raise line_error(path, 1, 'expected "key: value" pairs.')
    return content or {}


def line_of(key: tuple[str, ...], path: Path) -> int:
    """Where a nested key lies in a YAML file, or else the nearest of its parents."""
    text, at = path.read_text(encoding="utf-8", errors="replace"), 0
    for part in key:
        found = re.compile(rf"^[^#\n]*?(\b{re.escape(part)})[.:]", re.MULTILINE).search(
            text, text.rfind("\n", 0, at) + 1
        )
        at = found.start(1) if found else at
    return text.count("\n", 0, at) + 1
