from contextlib import suppress
from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domainlm.errors import InputError
from domainlm.settings import Location, NameOrLocation, OneOrMany, Settings, load, parse_overrides


class Inner(Settings):
    rate: float = 1.0
    count: int = 1
    on: bool = False
    method: Literal["lora", "qlora"] = "lora"


class Example(Settings):
    name: NameOrLocation
    paths: Annotated[list[Location], OneOrMany] = []
    inner: Inner = Inner()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("settings") / "example.yaml"

    def read(text, *assignments, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return load(Example, path, parse_overrides(assignments))

    read.folder = path.parent
    return read


def test_yaml_is_read_as_version_1_2(read):
    assert read("name: no\ninner: {rate: 2e-4, on: true}") == Example(name="no", inner=Inner(rate=0.0002, on=True))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(read, encoding):
    assert read("name: café\r\n\r\ninner:\r\n  count: 3\r\n", encoding=encoding) == read(
        "name: café\ninner: {count: 3}"
    )


def test_a_choice_may_have_capitals(read):
    assert read("name: A\ninner:\n  method: QLoRA") == Example(name="A", inner=Inner(method="qlora"))
    assert read("name: A\ninner:\n  method: QLoRA", "inner.method=LoRA").inner.method == "lora"


def test_a_switch_may_be_yes_or_no_and_a_whole_number_may_have_an_exponent(read):
    assert read("name: a\ninner: {on: Yes, count: 1e4}").inner == Inner(on=True, count=10_000)
    assert read("name: a\ninner: {on: true}", "inner.on=off").inner == Inner(on=False)


def test_a_key_may_be_dotted_as_in_the_docs(read):
    assert read("name: a\ninner.count: 3\ninner:\n  rate: 2").inner == Inner(count=3, rate=2)
    assert read("name: a\ninner.count: 3", "inner.count=4").inner.count == 4


def test_a_file_copied_with_its_code_fence_reads_the_same(read):
    assert read("```yaml\r\nname: a\r\n```\r\n") == Example(name="a")


def test_lines_copied_from_a_web_page_read_the_same(read):
    assert read("name:\xa0a\xa0b\ninner:\n\xa0\xa0count:\xa03") == Example(name="a\xa0b", inner=Inner(count=3))


def test_a_section_whose_lines_are_commented_out_takes_its_defaults(read):
    assert read("name: a\ninner:\n  # count: 3\n").inner == Inner()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a\ninner:\n  cuont: 3", ":3: unknown key 'inner.cuont'. Did you mean 'inner.count'?"),
        ("name: a\ncount: 3", ":2: unknown key 'count'. Did you mean 'inner.count'?"),
        ("nmae: a", ":1: unknown key 'nmae'. Did you mean 'name'?"),
        ("name: a\ninner:\n  count: '3'", ":3: 'inner.count' should be a valid integer, not '3'."),
        ("name: a\ninner:\n  count: true", ":3: 'inner.count' should be a valid integer, not True."),
        ("name: a\ninner:\n  count: 1.5", ":3: 'inner.count' should be a valid integer, not 1.5."),
        ("name: a\ninner.on: maybe", ":2: 'inner.on' should be a valid boolean, not 'maybe'."),
        ("name: a\ninner.count: 1\ninner: {count: 2}", ":2: 'inner.count' is also set at"),
        ("name: a\ninner:\n  rate: .nan", ":3: 'inner.rate' should be a finite number"),
        ("name: a\npaths:\n- b\n- 4", ":4: 'paths' should be a valid string, not 4."),
        ("name: a\ninner: 3", ":2: 'inner' should be a section"),
        ("name: a\nname: b", ':2: not valid YAML: found duplicate key "name"'),
        (
            "name: a\ninner:\n\tcount: 3",
            r":3: not valid YAML: found character '\t' that cannot start any token. Indent",
        ),
        ("name: a\ninner:\n  method: DoRA", ":3: 'inner.method' should be 'lora' or 'qlora', not 'DoRA'."),
        ("", ": 'name' is missing."),
        ("- a", ": expected lines of 'key: value'"),
        ("[" * 2000, ": nested too deeply"),
        ("#" * 2_000_000, ": a settings file may hold 1,000,000 bytes at most"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)), ": its aliases"),
    ],
    ids=lambda value: value[:24],
)
def test_an_error_names_the_place_and_the_cause(read, text, message):
    with pytest.raises(InputError) as error:
        read(text)
    assert str(error.value).startswith(f"{read.folder / 'example.yaml'}{message}")


def test_an_override_wins_and_is_blamed_for_its_own_error(read):
    assert read("inner: {count: 2, rate: 3}", "name=b", "inner.count=5").inner == Inner(count=5, rate=3)
    with pytest.raises(InputError, match=r"^--set inner\.count: "):
        read("name: a\ninner: {count: 2}", "inner.count=x")
    with pytest.raises(InputError, match=r"expected section\.key=value"):
        read("name: a", "inner.count")


def test_a_path_starts_where_it_was_written(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = read("name: example.yaml\npaths: [a, 'hf://datasets/o/n']")
    assert settings.name == str(read.folder / "example.yaml")
    assert settings.paths == [str(read.folder / "a"), "hf://datasets/o/n"]
    assert read("name: owner/model", "paths=a") == Example(name="owner/model", paths=[str(tmp_path / "a")])
    assert read("name: ~no-such-user").name == str(read.folder / "~no-such-user")


fragments = ["name", "inner", "paths", "count", ": ", "\n", "  ", "- ", "[", "]", "{", "}", "&a ", "*a", "<<", "? "]
fragments += ["!!int ", "!x ", "~x", "1", "2020-13-45", "'", "\0", "%", "|", "."]
soup = st.lists(st.sampled_from(fragments), max_size=12).map("".join)


@given(soup, soup)
def test_any_text_is_either_settings_or_an_input_error(read, text, value):
    with suppress(InputError):
        assert isinstance(read(text, f"name={value}"), Example)
    with suppress(InputError):
        assert isinstance(read(f"name: {value}\n{text}"), Example)
