"""Fast inference: prompts share their prefixes, and waiting rows take the place of those that finish."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel

from domainlm.models import cached_attention
from domainlm.models.cohorts import Cohort, Step
from domainlm.models.plain_engine import Scored
from domainlm.models.prefix_tree import PrefixTree
from domainlm.models.sampling import Draft

MAX_ROWS = 64
COHORT_SPREAD = 0.75  # A cohort's shortest row is at least this share of its longest.


class BatchedEngine:
    def __init__(self, model: PreTrainedModel, memory: int) -> None:
        """`memory` is the bytes that keys and values may take. One row runs whatever it takes."""
        cached_attention.attach(model)
        self.model, config = model, model.config
        heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
        width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        self.max_tokens = memory // (config.num_hidden_layers * 2 * heads * width * model.dtype.itemsize)

    @torch.inference_mode()
    def score(self, sequences: Sequence[Scored]) -> Iterator[tuple[int, float]]:
        """Each sequence's index and log-probability, in any order."""
        if not sequences:
            return
        given, starts = [tokens[:-1] for tokens, _ in sequences], [start - 1 for _, start in sequences]
        tree = PrefixTree(given, starts, self.model.device)
        targets = defaultdict(list)
        for index, (tokens, start) in enumerate(sequences):
            for node, token in zip(tree.tails[index], tokens[start:], strict=True):
                targets[node].append((index, token))
        totals = [0.0] * len(sequences)
        scored = {node: {token for _, token in pairs} for node, pairs in targets.items()}
        for _, nodes, logits in tree.run(self.model, scored):
            asked = [(row, *target) for row, node in enumerate(nodes) for target in targets[node]]
            found = logits.float().log_softmax(-1)[[row for row, _, _ in asked], [token for _, _, token in asked]]
            for (row, index, _), log_probability in zip(asked, found.tolist(), strict=True):
                totals[index] += log_probability
                if nodes[row] == tree.tails[index][-1]:
                    yield index, totals[index]

    @torch.inference_mode()
    def generate(self, drafts: Sequence[Draft], arrivals: Callable[[], list[Draft]] = list) -> Iterator[Draft]:
        """Advance the drafts until all are done, and yield one each time that it gains a token.

        `arrivals` is asked before each step for drafts that have come since. They wait behind the others.
        """
        waiting = sorted(drafts, key=lambda draft: (len(draft.tokens), draft.tokens))
        cohorts: list[Cohort] = []
        while True:
            waiting = [draft for draft in arrivals()[::-1] + waiting if not draft.is_abandoned]
            cohorts = [cohort for cohort in cohorts if not all(draft.done for draft in cohort.drafts)]
            if admitted := self._admit(waiting, [draft for cohort in cohorts for draft in cohort.drafts]):
                cohorts += _group(self._read_prompts(admitted))
                yield from admitted
            elif cohorts:
                step = Step(cohorts)
                last = [(draft.tokens[-1], len(draft.tokens) - 1) for draft in step.drafts]
                tokens, positions = torch.tensor(last, device=self.model.device).T
                logits = cached_attention.forward(self.model, tokens, positions, step, 0)
                for draft, row in zip(step.drafts, logits, strict=True):
                    draft.advance(row)
                    yield draft
            else:
                return

    def _admit(self, waiting: list[Draft], running: Sequence[Draft]) -> list[Draft]:
        """Take the longest waiting drafts that fit. They come in waves, so that each wave shares its prefixes."""
        used = sum(draft.longest for draft in running)
        if len(running) > MAX_ROWS // 2 or used > self.max_tokens // 2:
            return []
        admitted: list[Draft] = []
        while waiting and len(running) + len(admitted) < MAX_ROWS:
            if used and used + waiting[-1].longest > self.max_tokens:
                break
            admitted.append(waiting.pop())
            used += admitted[-1].longest
        return admitted

    def _read_prompts(self, drafts: Sequence[Draft]) -> list[tuple[Draft, Tensor]]:
        """Give each draft its first token. Those that go on come back with their keys and values."""
        tree = PrefixTree([draft.tokens for draft in drafts], [-1] * len(drafts), self.model.device)
        ending_at = defaultdict(list)
        for draft, [node] in zip(drafts, tree.tails, strict=True):
            ending_at[node].append(draft)
        members = []
        for part, nodes, logits in tree.run(self.model):
            for node, row in zip(nodes, logits, strict=True):
                for draft in ending_at[node]:
                    draft.advance(row)
                    if not draft.done:
                        members.append((draft, part.state_of(node)))
        return members


def _group(members: list[tuple[Draft, Tensor]]) -> Iterator[Cohort]:
    """Empties `members` as it goes, so that their states are not all held twice."""
    members.sort(key=lambda member: len(member[0].tokens))
    while members:
        shortest = COHORT_SPREAD * len(members[-1][0].tokens)
        first = next(n for n, (draft, _) in enumerate(members) if len(draft.tokens) >= shortest)
        yield Cohort(members[first:])
        del members[first:]
