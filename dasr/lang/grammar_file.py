"""Reading grammar.yaml, in our form or in that of Picovoice's Rhino."""

import re
from collections import deque
from pathlib import Path
from typing import TypeVar, cast

import yaml

from dasr.core.errors import UserError, line_error, suggest
from dasr.core.yaml_files import TextLoader, read_yaml
from dasr.lang.grammar import Chain, Choice, Grammar, Phrase
from dasr.lang.text import bare

GRAMMAR = "grammar.yaml"
SECTIONS = {"acts": "acts", "expressions": "acts", "slots": "slots", "macros": "macros"}
CLOSERS = {"[": "]", "(": ")"}
DEEPEST = 30  # brackets, slots and macros within each other
_PIECE = re.compile(r"[\[\](),]|[^\s\[\](),]+")

NOTHING = Chain(())

Node = TypeVar("Node", Chain, Choice)
Pairs = dict[str, tuple[yaml.Node, yaml.Node]]


def read_grammar(path: Path) -> Grammar:
    if not path.is_file():
        raise UserError(f"The grammar {path} does not exist.")
    if not read_yaml(path):
        raise UserError(f'{path} is empty. It needs "acts:", with a list of phrasings for each act.')
    return _Reader(path).grammar()


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path, self.depth = path, 0
        self.sections: dict[str, Pairs] = {name: {} for name in SECTIONS.values()}
        self.known: dict[str, Choice | None] = {}  # None while it is being read
        self.shared: dict[object, Phrase] = {}
        top = self.pairs(cast(yaml.Node, yaml.compose(path.read_bytes(), TextLoader)))
        for name, (key, content) in (self.pairs(top["context"][1]) if "context" in top else top).items():
            if name.lower() not in SECTIONS:
                raise self.error(key, f'there is no section "{name}". {suggest(name, set(SECTIONS.values()))}')
            self.sections[SECTIONS[name.lower()]] = self.pairs(content)

    def grammar(self) -> Grammar:
        if not self.sections["acts"]:
            raise UserError(f'{self.path} has no acts. It needs "acts:", with a list of phrasings for each act.')
        return Grammar({act: self.choice(*pair) for act, pair in self.sections["acts"].items()})

    def error(self, node: yaml.Node, cause: str) -> UserError:
        return line_error(self.path, node.start_mark.line + 1, cause)

    def pairs(self, node: yaml.Node) -> Pairs:
        if node.value and not isinstance(node, yaml.MappingNode):
            raise self.error(node, 'expected "name:" and what belongs to it.')
        pairs: Pairs = {}
        for key, value in node.value:
            if (name := self.text(key)) in pairs:
                raise self.error(key, f'"{name}" is also on line {pairs[name][0].start_mark.line + 1}. Join the two.')
            pairs[name] = key, value
        return pairs

    def text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise self.error(node, 'expected a phrase. Put it in quotes if it starts with "[" or holds ": ".')
        return " ".join(node.value.split())

    def items(self, key: yaml.Node, node: yaml.Node) -> list[yaml.Node]:
        items = [item for item in (node.value if isinstance(node, yaml.SequenceNode) else [node]) if item.value]
        if not items:
            raise self.error(key, f'"{key.value}" has no phrases.')
        return items

    def choice(self, key: yaml.Node, node: yaml.Node) -> Choice:
        return Choice(tuple(map(self.phrase, self.items(key, node))))

    def values(self, key: yaml.Node, node: yaml.Node) -> Choice:
        """A value is a phrase, or else a name and the phrases that say it."""
        options: dict[str, Phrase] = {}
        for item in self.items(key, node):
            if isinstance(item, yaml.MappingNode):
                options |= {value: self.choice(*pair) for value, pair in self.pairs(item).items()}
            else:
                options[self.text(item)] = self.phrase(item)
        return Choice(tuple(options.values()), None, tuple(options))

    def phrase(self, node: yaml.Node) -> Phrase:
        (chain,) = self.chains(deque(_PIECE.findall(self.text(node))), None, node)
        if not chain.parts:
            raise self.error(node, "this phrase has no words.")
        return chain

    def chains(self, pieces: deque[str], closer: str | None, node: yaml.Node) -> list[Chain]:
        """The alternatives up to `closer`. Outside brackets, a comma is punctuation."""
        self.depth += 1
        if self.depth > DEEPEST:
            raise self.error(node, f"brackets, slots and macros lie over {DEEPEST} deep here, which is the limit.")
        chains: list[list[Phrase]] = [[]]
        while (piece := pieces.popleft() if pieces else None) != closer:
            if piece is None or piece in CLOSERS.values():
                raise self.error(node, f'a "{closer}" is missing.' if closer else f'this "{piece}" closes nothing.')
            if piece in CLOSERS:
                inner = self.chains(pieces, CLOSERS[piece], node)
                chains[-1].append(self.share(Choice((*inner, *[NOTHING] * (piece == "(")))))
            elif piece == "," and closer:
                chains.append([])
            elif piece[0] in "$@":
                chains[-1].append(self.named(piece.rstrip(".?!;"), node))
            else:
                chains[-1] += filter(None, map(bare, piece.split("-")))
        self.depth -= 1
        return [self.share(Chain(tuple(parts))) for parts in chains]

    def named(self, piece: str, node: yaml.Node) -> Choice:
        """`@macro`, `$slot`, or `$list:slot`."""
        key, _, slot = piece.partition(":")
        name, section = key[1:], "slots" if key[0] == "$" else "macros"
        if name not in self.sections[section]:
            hint = suggest(name, self.sections[section]) if self.sections[section] else f'Add a section "{section}:".'
            hint = "Rhino's built-in slots are not read: list the values." if name.startswith("pv.") else hint
            raise self.error(node, f'"{name}" is not among the {section}. {hint}')
        if key not in self.known:
            self.known[key] = None
            self.known[key] = (self.values if section == "slots" else self.choice)(*self.sections[section][name])
        if not (found := self.known[key]):
            raise self.error(node, f'"{key}" holds itself.')
        return self.share(Choice(found.options, slot or name, found.values)) if section == "slots" else found

    def share(self, phrase: Node) -> Node:
        """Equal phrases become one object, which a sentence is then matched against once."""
        return cast(Node, self.shared.setdefault(tuple(vars(phrase).values()), phrase))
