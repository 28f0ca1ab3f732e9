import csv
import io
import json
import pickle
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domainlm.errors import InputError
from domainlm.readers import Row, Unreadable, read_rows, text_column
from tests.readers import build

FIRST, SECOND = "Sales rose 5%, to €3 million, at the café.", "The tenant’s deposit is held under § 4."
ROWS = [{"ref": "007", "review": FIRST, "rate": "1.10"}, {"ref": "008", "review": SECOND, "rate": "2.50"}]


def as_csv(rows, separator=",", end="\n"):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator=end).writerows(rows)
    return file.getvalue()


GRID = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]
SAVED = {
    "plain": as_csv(GRID),
    "semicolons": as_csv(GRID, ";"),
    "tabs": as_csv(GRID, "\t"),
    "bars": as_csv(GRID, "|"),
    "hint": "sep=;\n" + as_csv(GRID, ";"),
    "bom": as_csv(GRID, end="\r\n").encode("utf-8-sig"),
    "utf-16": as_csv(GRID, "\t", "\r\n").encode("utf-16"),
    "cp1252": as_csv(GRID).encode("cp1252"),
    "old mac": as_csv(GRID, end="\r"),
    "title": as_csv([["Reviews, by branch"], [], *GRID]),
    "padded title": as_csv([["Reviews", "", ""], ["", "", ""], *GRID]),
    "grouped": as_csv([["Customer", "", "Bank"], *GRID]),
    "two headers": as_csv([["Who", "What", "Price"], ["ref", "review", "rate"], *GRID[1:]]),
    "margins": as_csv([["", *row, ""] for row in GRID]),
    "empty rows": as_csv([GRID[0], [], GRID[1], ["", "", ""], GRID[2]]),
    "joined": as_csv([GRID[0], GRID[1], GRID[0], GRID[2]]),
    "fenced": f"```csv\n{as_csv(GRID)}```\n",
    "fenced in a reply": f"Here it is:\n\n```\n{as_csv(GRID, ';')}```",
    "spaces": f'ref, review, rate\n007, "{FIRST}", 1.10\n008, {SECOND}, 2.50\n',
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    assert read.rows("a.csv", SAVED[form]) == ROWS
    assert read.texts("a.csv", SAVED[form]) == [FIRST, SECOND]


CELLS = st.text(st.sampled_from('ab 1é,;"\t|\n'), max_size=12)


@given(st.lists(CELLS, min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_is_read_back(read, texts, separator):
    rows = [[f"r{n}", text] for n, text in enumerate(texts)]
    assert read.rows("a.csv", as_csv([["id", "text"], *rows], separator)) == [{"id": a, "text": b} for a, b in rows]


MARGINS = st.lists(
    st.sampled_from([[], ["Reviews"], ["Printed 2024-01-31", "", ""], ["", "", ""], ["```"]]), max_size=4
)


@given(MARGINS, st.permutations(range(3)), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]), st.integers(1, 3))
def test_no_title_order_of_columns_or_separator_changes_the_rows(read, above, order, separator, end, copies):
    grid = [[row[n] for n in order] for row in [GRID[0], *GRID[1:] * copies]]
    assert read.rows("a.csv", as_csv([*above, *grid], separator, end)) == ROWS * copies


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.jsonl"])
def test_a_fence_around_a_table_goes_and_one_inside_a_cell_stays(read, name):
    texts = ["Run this:\n```\nls\n```\nThen wait.", "```\nls\n```", SECOND]
    content = {
        "a.csv": as_csv([["text"], *([text] for text in texts)]),
        "a.json": json.dumps([{"text": text} for text in texts], indent=1) + "\n",
        "a.jsonl": "".join(json.dumps({"text": text}) + "\n" for text in texts),
    }[name]
    assert read.texts(name, f"\n```{name[2:]}\n{content}```\n") == texts


def test_a_table_with_no_header_keeps_its_first_row(read):
    assert read.rows("a.csv", as_csv([[FIRST, "A"], [SECOND, "A"]])) == [
        {"1": FIRST, "2": "A"},
        {"1": SECOND, "2": "A"},
    ]


def test_long_cells_over_short_ones_are_a_header_only_if_they_ask(read):
    answers = [["the one on the left", "B"], ["none", "C"], ["both", "B"]]
    assert len(read.rows("a.csv", as_csv(answers))) == 3
    assert len(read.rows("a.csv", as_csv([["Which one did you like?", "Group"], *answers]))) == 3


def test_a_value_that_sounds_like_a_heading_is_no_header(read):
    rows = read.rows("a.csv", "utterance,kind\nWhy?,question\nHi,greeting\nHow?,question\n")
    assert [row["utterance"] for row in rows] == ["Why?", "Hi", "How?"]


@pytest.mark.parametrize("header", ["text\n", "Complaint\n", ""])
def test_commas_in_a_single_column_are_text(read, header):
    texts = ["The fees were high, and the staff slow.", "When I called them, nobody ever answered."]
    assert read.texts("a.csv", header + "\n".join(texts)) == texts


def test_an_unnamed_index_column_does_not_hide_the_header(read):
    assert read.rows("a.csv", as_csv([["", "review"], [0, FIRST]])) == [{"1": "0", "review": FIRST}]


def test_columns_with_one_name_both_stay(read):
    assert read.rows("a.csv", "text,n,n\na,1,2\n") == [{"text": "a", "n": "1", "n_3": "2"}]


def test_a_stray_quotation_mark_swallows_no_rows(read):
    rows = read.rows("a.tsv", 'text\tlabel\n"so good\t1\ndull\t0\n"wow" she said\t1\n')
    assert [row["text"] for row in rows] == ['"so good', "dull", '"wow" she said']


def test_rows_are_numbered_by_line_and_fail_alone(read):
    rows = list(read_rows(read.save("a.csv", 'id,text\n1,"two\nlines"\n2,too,many\n3,fine\n')))
    assert [row.number for row in rows if isinstance(row, Row)] == [2, 5]
    assert rows[1].source.endswith("a.csv:4")
    assert "3 cells under 2 columns" in rows[1].cause


def test_a_cell_may_hold_a_whole_contract(read):
    assert read.texts("a.csv", as_csv([["text"], ["clause, " * 50_000]])) == ["clause, " * 50_000]


def test_a_text_file_gives_a_row_for_each_line(read):
    assert list(read_rows(read.save("a.txt", "one\r\n\r\ntwo"))) == [Row(1, {"text": "one"}), Row(3, {"text": "two"})]


def test_a_document_has_no_rows(read):
    assert "PDF has no rows" in read.rows("a.pdf", build.pdf(""))[0].cause


RECORDS = [{"id": "a", "text": FIRST}, {"id": "b", "text": SECOND}]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize(
    "content",
    [
        LINES,
        f"\n{LINES}\n\n".encode("utf-16"),
        json.dumps(RECORDS),
        json.dumps({"version": 1, "data": RECORDS}, indent=0),
        json.dumps({"a": {"text": FIRST}, "b": {"text": SECOND}}, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        LINES.replace('"id"', '"ID"').replace('"text"', '"Text"'),
    ],
    ids=range(7),
)
def test_json_gives_its_records_in_any_layout(read, name, content):
    assert [{"id": item.id, "text": item.text} for item in read.all(name, content)] == RECORDS


def test_one_record_with_a_list_in_it_is_one_row(read):
    record = {"prompt": "a", "examples": [{"prompt": FIRST}, {"prompt": SECOND}]}
    assert read.rows("a.jsonl", json.dumps(record)) == [record]


def test_json_values_stay_as_written(read):
    document = read.document(
        "a.jsonl", '{"id": 1.10, "text": " a\\r\\n", "day": "2020-01-02", "n": NaN, "pages": "3-4"}'
    )
    assert (document.id, document.text) == ("1.10", " a\r\n")
    assert document.metadata == {"day": "2020-01-02", "n": None, "row_pages": "3-4"}
    (row,) = pickle.loads(pickle.dumps(read.rows("a.jsonl", '{"section": 1.10}')))
    assert (f"{row['section']}", row["section"]) == ("1.10", 1.1)


def test_bad_lines_fail_alone(read):
    lines = ["{oops", '{"text": "a"}', "[1]", '{"text": null}', "[" * 5000, '{"text": "é"}']
    items = read.all("a.jsonl", "\n".join(lines).encode().replace(b"oops", b"\xe9"))
    assert [item.source[-1] for item in items if isinstance(item, Unreadable)] == list("1345")
    assert [(item.id, item.text) for item in items if not isinstance(item, Unreadable)] == [
        ("a.jsonl:2", "a"),
        ("a.jsonl:6", "é"),
    ]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_deep_json_is_refused(read, name):
    assert "nested more than 200" in read.cause(name, '{"text": "a", "b": ' + "[" * 300 + "]" * 300 + "}")


def test_broken_json_is_named_by_line(read):
    assert read.cause("a.json", '[\n{"text": "a"},\n{"text": }\n]').startswith("line 3: not valid JSON")


@given(st.lists(st.text(), min_size=1, max_size=4), st.booleans())
def test_any_text_field_comes_back_unaltered(read, texts, as_ascii):
    content = "\n".join(json.dumps({"text": text}, ensure_ascii=as_ascii) for text in texts)
    assert read.texts("a.jsonl", content) == texts


def test_a_field_named_for_html_is_read_as_html(read):
    assert read.texts("a.json", '{"html": "<p>A</p><p>B</p>", "court": "x"}', "html") == ["A\n\nB"]


def test_parquet_values_can_be_written_as_json(read):
    document = read.document(
        "a.parquet", build.parquet([{"text": "a", "day": date(2020, 1, 2), "n": [Decimal("1.10")]}])
    )
    assert document.metadata == {"day": "2020-01-02", "n": ["1.10"]}


def test_a_table_with_two_texts_asks_which(read):
    table = as_csv([["dialogue", "Note"], [FIRST, SECOND]])
    assert read.cause("a.csv", table) == "no column is clearly the text. Give --column one of: dialogue, Note"
    assert read.texts("a.csv", table, "note") == [SECOND]
    assert "no column is named 'body'" in read.cause("a.csv", table, "body")


@pytest.mark.parametrize(
    ("table", "column"),
    [
        (["body", "Text"], "Text"),
        (["id", "sentence"], "sentence"),
        (["anything"], "anything"),
        ([Row(1, {"document": "10-K", "passage text": FIRST})], "passage text"),
        ([Row(1, {"name": "Li Wei", "note": "患者否认胸痛和呼吸困难的症状"})], "note"),
    ],
)
def test_the_obvious_text_column_is_picked(table, column):
    assert text_column(table) == column


def test_names_and_figures_are_no_text():
    with pytest.raises(InputError, match="name, price"):
        text_column([Row(1, {"name": "Acme Corp", "price": "3"})])
