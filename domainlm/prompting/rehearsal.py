"""The exact prompts of a run, found by running it with a stand-in for the model."""

from collections.abc import Sequence
from dataclasses import dataclass

from domainlm.errors import Failure
from domainlm.models.chat import ChatFormat, TooLong, as_hosted_messages
from domainlm.models.opening import is_hosted
from domainlm.models.options import ModelOptions
from domainlm.prompting.batch import Batch
from domainlm.types import Reply, Request


@dataclass(frozen=True)
class Preview:
    prompts: Sequence[str]
    warnings: Sequence[str] = ()
    error: Failure | None = None


def rehearse(batch: Batch, model: str | None, options: ModelOptions) -> list[Preview]:
    chat = None
    if model and not is_hosted(model):
        from domainlm.models.local import load_format
        from domainlm.models.sources import resolve

        chat = load_format(resolve(model, options.trust_remote_code))
    notes = ["the model would first write its reasoning for the examples"] if batch.unexplained() else []
    # Every heading is there, so that a single call needs no second.
    headings = [] if batch.strategy.chain else [step.heading for step in batch.strategy.steps[1:]]
    stand_in = Reply("\n".join(["[the model's reply]", *headings]), finish="stop")
    previews = []
    for row, entry in enumerate(batch.entries):
        task, prompts = batch.sample(row, 0), list[str]()
        try:
            request = next(task)
            while True:
                try:
                    prompts.append(_render(request, chat))
                    request = task.send(stand_in)
                except TooLong as error:
                    request = task.send(Reply(finish="context", error=str(error)))
        except StopIteration as end:
            previews.append(Preview(prompts, [*notes, *end.value.warnings]))
        except Failure as failure:
            previews.append(Preview(prompts, error=entry.blame(failure)))
    return previews


def _render(request: Request, chat: ChatFormat | None) -> str:
    if chat is None:
        return "\n\n".join(f"[{role}]\n{content}" for role, content in as_hosted_messages(request))
    chat.encode(request.prompt, spare=1)
    return chat.render(request.prompt)
