"""Tasks that a passage's own wording gives away."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from random import Random

from domainlm.corpus.comprehension.patterns import Pattern, Patterns, fill
from domainlm.corpus.edits import Edit, edit_text
from domainlm.text.sentences import Span

_LONGEST_SENTENCE = 1_000  # Patterns are not shown longer ones, so no text makes their time grow with its square.


@dataclass(frozen=True)
class Task:
    kind: str
    question: str
    answer: str
    withheld: bool = False
    """Whether the answer was taken out of the passage."""


@dataclass(frozen=True)
class _Find:
    task: Task
    sentences: range
    """Those that the pattern matched."""
    withheld: range


def mine(text: str, sentences: Sequence[Span], patterns: Patterns, most: int, random: Random) -> tuple[str, list[Task]]:
    """A passage of `text` as it is to be shown, and its tasks. Those about its end come first, to stand nearest it."""
    finds = list(_search(_Lines(text, sentences), patterns, random)) if most else []
    random.shuffle(finds)
    chosen: list[_Find] = []
    while finds and len(chosen) < most:
        # A kind is repeated only once the others have had their turn, and no sentence serves two tasks.
        had = Counter(find.task.kind for find in chosen)
        chosen.append(best := min(finds, key=lambda find: had[find.task.kind]))
        finds = [f for f in finds if set(f.sentences).isdisjoint(best.sentences) and f.task.answer != best.task.answer]
    chosen.sort(key=lambda find: -find.sentences.start)
    start, end = sentences[0][0], sentences[-1][1]
    withheld = sorted(sentences[n] for find in chosen for n in find.withheld)
    shown = edit_text(text[start:end], [Edit(low - start, high - start) for low, high in withheld])
    return shown.strip(), [find.task for find in chosen]


class _Lines:
    """A passage as patterns see it: a sentence on each line, and a blank line between paragraphs."""

    def __init__(self, text: str, sentences: Sequence[Span]) -> None:
        gaps = ["\n" * (1 + (text.count("\n", end, start) > 1)) for (_, end), (start, _) in pairwise(sentences)]
        lines = [" ".join(text[start:end].split()) for start, end in sentences]
        lines = [line * (len(line) <= _LONGEST_SENTENCE) + gap for line, gap in zip(lines, [*gaps, ""], strict=True)]
        self.text, self._ends = "".join(lines), list(accumulate(map(len, lines)))

    def under(self, match: re.Match[str], group: str | int = 0) -> range:
        start, end = match.span(group)
        return range(bisect_right(self._ends, start), bisect_right(self._ends, end - 1) + 1)


def _search(lines: _Lines, patterns: Patterns, random: Random) -> Iterator[_Find]:
    for kind, pattern, expression in patterns.searches:
        if random.random() < pattern.chance:
            yield from (
                _word(kind, pattern, match, lines, random) for match in expression.finditer(lines.text) if match[0]
            )


def _word(kind: str, pattern: Pattern, match: re.Match[str], lines: _Lines, random: Random) -> _Find:
    values = {name: " ".join(value.split()) for name, value in match.groupdict("").items()}
    wording = random.choice(pattern.ask)
    withheld = lines.under(match, pattern.withhold) if pattern.withhold and match[pattern.withhold] else range(0)
    task = Task(kind, fill(wording.question, values), fill(wording.answer, values), bool(withheld))
    return _Find(task, lines.under(match), withheld)
