"""Prints docs/options.md, from conf/defaults.yaml and the types that check it."""

import re
from typing import Any

from dasr.pipeline.config import Config
from dasr.pipeline.recipe import resource

LINE = re.compile(r"( *)(?:(\w+):(.*?))?(?: *# (.*))?")
LIMITS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
TYPES = {"boolean": "true or false", "string": "text", "object": "mapping"}
HEAD = """# Options

A recipe's `recipe.yaml` overrides these defaults, and `--set KEY=VALUE` overrides both.
`tools/write_options.py` writes this page from [conf/defaults.yaml](../conf/defaults.yaml)."""

Schema = dict[str, Any]


def accepted(schema: Schema) -> str:
    if "anyOf" in schema:
        return ", or ".join(map(accepted, schema["anyOf"]))
    if "enum" in schema:
        return ", ".join(schema["enum"])
    if schema["type"] == "array":
        return (
            f"list of {accepted(schema['items'])}"
            if "items" in schema
            else f"pair of {accepted(schema['prefixItems'][0])}"
        )
    limits = " and ".join(f"{sign} {schema[key]:g}" for key, sign in LIMITS.items() if key in schema)
    return f"{schema.get('format') or TYPES.get(schema['type'], schema['type'])} {limits}".strip()


def reference() -> str:
    """An option without a comment has that of the last one with its name."""
    root, lines, meanings = Config.model_json_schema(), [HEAD], dict[str, str]()
    groups: list[tuple[str, Schema]] = [("", root)]
    text = re.sub(r"\n {20,}# ", " ", (resource("conf") / "defaults.yaml").read_text("utf-8"))
    for match in filter(None, map(LINE.fullmatch, text.splitlines())):
        indent, name, default, comment = match.groups()
        if not name:
            continue
        del groups[len(indent) // 2 + 1 :]
        key, schema = f"{groups[-1][0]}{name}", groups[-1][1]["properties"][name]
        if "$ref" in schema:
            groups.append((f"{key}.", root["$defs"][schema["$ref"].rpartition("/")[2]]))
        if not indent:
            lines += ["", f"## {key}", "", *([f"{comment[0].upper()}{comment[1:]}.", ""] if comment else [])]
            lines += ["| Option | Default | Takes | Meaning |", "|---|---|---|---|"]
        elif "$ref" in schema:
            lines += [f"| **{key}** | | | {comment} |"] if comment else []
        else:
            meanings[name] = comment or meanings.get(name, "")
            lines.append(f"| `{key}` | `{default.strip()}` | {accepted(schema)} | {meanings[name]} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference())
