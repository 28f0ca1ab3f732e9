"""What the YAML file of a task or a suite may say."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from domainlm.errors import InputError
from domainlm.prompting.templates import Template, fill
from domainlm.settings import Location, NameOrLocation, OneOrMany, Settings


def _check_shots(value: Any) -> Any:
    if value != "auto" and not (type(value) is int and 0 <= value < 1000):
        raise ValueError(f"should be a number under 1,000, or auto, not {value!r:.60}")
    return value


def _check_prompt(template: str) -> str:
    try:
        fill(template, dict.fromkeys(("context", "question", "choices", "labels"), "text"))
    except InputError as error:
        raise ValueError(f"may use context, question, choices and labels, and {error}") from None
    return template


def _as_labels(value: Any) -> Any:
    """A list of labels is the mapping of each to itself."""
    return {str(label): str(label) for label in value} if isinstance(value, list) else value


Kind = Literal["auto", "choice", "label", "number", "short", "note", "text", "retrieval", "grounding"]
Shots = Annotated[int | Literal["auto"], BeforeValidator(_check_shots)]
Names = Annotated[list[str], OneOrMany]
Fields = Annotated[list[Template], OneOrMany]
"""Field names, with dots for nested ones, or templates. The first that a row has gives the value."""

PROMPT = """\
{% if context %}
{{ context }}

{% endif %}
Question: {{ question }}
{% if choices %}
{{ choices }}
{% endif %}
Answer:"""


class Layout(Settings):
    """One way in which a task's rows may be stored. In names of files, `{subset}` stands for the subset."""

    subset: str | None = None
    """The only subset that is stored so."""
    source: Names = []
    """The addresses of the test files."""
    test: Names = []
    """How the paths of the test files end, for finding them below `--data`."""

    # Each of these lists the places where a file may be, from the test file's folder.
    examples: Names = []
    test_ids: Names = []
    """A JSON list or object of the test rows' ids. The other rows are examples."""
    preamble: Names = []
    """Text that follows the instruction, such as the statutes that every case needs."""
    published_prompt: Names = []
    """An instruction, examples, and a last paragraph with `{{column}}` slots above the answer's heading."""

    columns: list[str] = []
    """For a table with no header."""
    separator: Annotated[str, Field(min_length=1)] | None = None
    """For lines with no quoting. Only the first column may hold it."""
    rows: str | None = None
    """The key in a JSON object that holds the rows, or their tag in XML."""
    each: Annotated[list[str | dict[str, str]], OneOrMany] = []
    """Lists within a row, outermost first, whose entries are the items. A mapping names lists that run in step."""
    keep: dict[str, Names] = {}
    drop: dict[str, Names] = {}

    id: Fields = ["id"]
    cluster: Fields = ["cluster"]
    context: Fields = ["context"]
    question: Fields = ["question", "text", "sentence", "prompt", "query"]
    choices: Fields = ["choices", "options"]
    choice_columns: list[str] = []
    """If the first is A, it may also be called option A, choice A, option 1 or choice 1."""
    answer: Fields = ["answer", "label", "correct_answer"]
    program: Fields = []
    """Arithmetic that gives the answer, in its place. One that ends in `a > b` gives yes or no."""
    scale: Fields = []
    spans: Fields = []
    """For retrieval: a list of `file_path` and `span`. Without it, a row has `document`, `start` and `end`."""
    turns: bool = False
    """Whether a cluster is a conversation, so that each item is shown the earlier questions with their answers."""


class Method(Settings):
    """How items are put to a model, and marked."""

    kind: Kind = "auto"
    instruction: Template = ""
    prompt: Annotated[Template, AfterValidator(_check_prompt)] = PROMPT
    labels: Annotated[dict[str, str], BeforeValidator(_as_labels)] = {}
    """From what the file says to what the model is to say. By default, they are the file's answers."""
    numbered_from: Literal[0, 1] | None = None
    """For answers that give their choice's position."""
    choose_by: Literal["letter", "text"] = "letter"
    likelihood: Literal["raw", "per_byte", "prior"] = "raw"
    score: bool = True
    """Whether a model that can score the choices does. If not, it writes its answer like a hosted one."""
    runs: int = Field(default=3, ge=1, le=100)
    """How many times a label is generated for the vote."""
    balanced: bool = False
    """Whether each answer weighs the same in the accuracy, however many items have it."""
    tolerance: float = Field(default=0, ge=0, le=1)
    shots: Shots = 0
    max_tokens: int = Field(default=48, ge=1)
    stop: Annotated[list[Annotated[str, Field(min_length=1)]], OneOrMany] = ["\n"]
    window: int = Field(default=3000, ge=30)
    """For text: the characters that are scored at a time. A third as many come before them."""
    column: str | None = None
    """The column that holds the text, or in a table of no stated kind the question, if that is not obvious."""
    budget: int = Field(default=4000, ge=1, le=100_000)
    """For retrieval: how many of the characters that were found count."""


class Task(Method):
    description: str = ""
    aliases: Names = []
    credit: str = ""
    licence: str = ""
    data: Location | None = None
    files: Annotated[list[Layout], OneOrMany, Field(min_length=1)] = [Layout()]
    subsets: list[str] = []
    """Those that run if none is named and there is no `--data`, which shows its own."""
    default_subset: str | None = None
    by_subset: dict[str, Method] = {}


class Member(Settings):
    """A task in a suite, or another suite."""

    task: NameOrLocation
    name: str | None = None
    data: Location | None = None
    subset: Names = []
    shots: Shots | None = None
    limit: int | None = Field(default=None, ge=1)


def _as_member(value: Any) -> Any:
    return {"task": value} if isinstance(value, str) else value


Members = Annotated[list[Annotated[Member, BeforeValidator(_as_member)]], OneOrMany]


class Suite(Settings):
    description: str = ""
    tasks: Members
    general: Members = []
    """The tasks that show what was forgotten."""
