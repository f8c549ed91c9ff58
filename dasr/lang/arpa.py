"""Reading and writing ARPA language models."""

import math
import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from dasr.core.errors import UserError, line_error
from dasr.core.files import numbered_lines
from dasr.lang.ngram import NgramModel, Ngrams
from dasr.lang.text import BEGIN, END

_COUNT = re.compile(r"ngram\s+(\d+)\s*=\s*(\d+)", re.IGNORECASE)
_SECTION = re.compile(r"\\(\d+)-grams:", re.IGNORECASE)
IMPOSSIBLE = -99.0  # ARPA's log10 of zero


@dataclass(frozen=True)
class Arpa:
    words: list[str]
    orders: list[Ngrams]  # over indexes into `words`

    def model(self, ids: Sequence[int | None], vocabulary: int) -> NgramModel:
        """`ids` gives each of `words` its id in a lexicon. N-grams with a word that has none are dropped."""
        ends = {BEGIN: vocabulary, END: vocabulary + 1}
        table = np.array([ends.get(word.lower(), new or -1) for word, new in zip(self.words, ids, strict=True)])
        orders = []
        for indexes, logprobs, backoffs in self.orders:
            words = table[indexes]
            inside_one_sentence = (words[:, 1:] != ends[BEGIN]).all(axis=1) & (words[:, :-1] != ends[END]).all(axis=1)
            kept = (words >= 0).all(axis=1) & inside_one_sentence
            orders.append(Ngrams(words[kept], logprobs[kept], backoffs[kept]))
        return NgramModel.from_ngrams(orders, vocabulary)


def read_arpa(path: Path, most_orders: int | None = None) -> Arpa:
    """Text above the `\\data\\` line is ignored, as are the orders past `most_orders`."""
    lines = numbered_lines(path)
    if not any(line.lower() == "\\data\\" for _, line in lines):
        raise UserError(f"{path} is not an ARPA model: it has no \\data\\ line.")
    declared: dict[int, int] = {}
    ids: dict[str, int] = {}
    orders: list[Ngrams] = []
    order, number = 0, 0
    words, scores = array("i"), array("f")
    for number, line in lines:
        if line[0] == "\\":
            if order:
                if len(scores) != 2 * declared.get(order, 0):
                    cause = (
                        f"the header promises {declared.get(order, 0)} {order}-grams, but there are {len(scores) // 2}."
                    )
                    raise line_error(path, number, cause)
                logs = np.maximum(np.array(scores).reshape(-1, 2), IMPOSSIBLE) * np.float32(math.log(10))
                orders.append(Ngrams(np.array(words).reshape(-1, order), logs[:, 0], logs[:, 1]))
                words, scores = array("i"), array("f")
            if order == most_orders or (line.lower() == "\\end\\" and order and not declared.get(order + 1)):
                break
            order += 1
            if not (section := _SECTION.fullmatch(line)) or int(section[1]) != order:
                raise line_error(path, number, f'expected "\\{order}-grams:", not "{line}".')
        elif order:
            fields = line.split()
            try:
                logprob, backoff = float(fields[0]), float(fields[-1]) if len(fields) == order + 2 else 0.0
                if not (order < len(fields) <= order + 2 and logprob < 0.01 and backoff < math.inf):
                    raise ValueError
                if order == 1:
                    ids.setdefault(fields[1], len(ids))
                words.extend([ids[word] for word in fields[1 : order + 1]])
            except ValueError:
                cause = f'expected a log-probability, {order} word(s) and an optional back-off weight, not "{line}".'
                raise line_error(path, number, cause) from None
            except KeyError as error:
                raise line_error(path, number, f"the word {error} is not among the 1-grams.") from None
            scores.extend((logprob, backoff))
        elif count := _COUNT.fullmatch(line):
            declared[int(count[1])] = int(count[2])
        else:
            raise line_error(path, number, f'expected "ngram N=COUNT", not "{line}".')
    else:
        raise line_error(path, number, "the model ends here without \\end\\. Is the file cut short?")
    if END not in map(str.lower, ids):
        raise UserError(f"{path} has no {END} among its 1-grams, so no sentence could end.")
    return Arpa(list(ids), orders)


def arpa_lines(model: NgramModel, words: Sequence[str]) -> Iterator[str]:
    """`words` names the model's ids."""
    symbols, bounds = [*words, BEGIN, END], list(pairwise(model.order_starts.tolist()))
    yield "\\data\\"
    yield from (f"ngram {order}={stop - start}" for order, (start, stop) in enumerate(bounds, 1))
    histories, first = [""], 0
    for order, (start, stop) in enumerate(bounds, 1):
        yield f"\n\\{order}-grams:"
        parents, lasts = np.divmod(model.keys[start:stop], model.width)
        scores = np.maximum(
            np.stack([model.logprobs[start:stop], model.backoffs[start:stop]]) / math.log(10), IMPOSSIBLE
        )
        names = []
        for parent, last, logprob, backoff in zip(parents.tolist(), lasts.tolist(), *scores.tolist(), strict=True):
            name = histories[parent - first] + symbols[last]
            if order < model.order:
                names.append(f"{name} ")
            yield f"{logprob:.6f}\t{name}\t{backoff:.6f}" if backoff else f"{logprob:.6f}\t{name}"
        histories, first = names, start
    yield "\n\\end\\"
