from hypothesis import given
from hypothesis import strategies as st

from tests.readers.build import docx, paragraph, run

LEVELS = [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)"), ("lowerRoman", "(%4)")]
NUMBERING = (
    '<w:abstractNum w:abstractNumId="0">'
    + "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for n, (kind, text) in enumerate(LEVELS)
    )
    + '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    + '<w:num w:numId="2"><w:abstractNumId w:val="0"/>'
    + '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride></w:num>'
)


def numbered(level, list_id=1):
    return f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>'


def test_clauses_get_the_numbers_that_word_shows(read):
    places = [(0, 1), (1, 1), (2, 1), (2, 1), (3, 1), (3, 1), (1, 1), (2, 1), (0, 1), (1, 1), (0, 2), (0, 2), (0, 0)]
    text = read.text("a.docx", docx(*(paragraph("x", numbered(*place)) for place in places), numbering=NUMBERING))
    assert text.replace(" x", "").replace("\n\n", " ") == "1. 1.1 (a) (b) (i) (ii) 1.2 (a) 2. 2.1 7. 8. x"


@given(st.lists(st.integers(-3, 1), max_size=12))
def test_any_outline_is_numbered_by_counting_its_levels(read, steps):
    counts, levels, expected = [1], [0], ["1."]
    for step in steps:
        level = min(max(levels[-1] + step, 0), 2)
        counts = [*counts, 0][: level + 1]
        counts[level] += 1
        levels.append(level)
        expected.append([f"{counts[0]}.", ".".join(map(str, counts)), f"({chr(96 + counts[-1])})"][level])
    text = read.text("a.docx", docx(*(paragraph("x", numbered(level)) for level in levels), numbering=NUMBERING))
    assert text.replace(" x", "").split() == expected


def test_a_heading_is_numbered_by_its_style_and_a_section_break_is_not(read):
    styles = f'<w:style w:type="paragraph" w:styleId="Heading1"><w:pPr>{numbered(0)}</w:pPr></w:style>'
    heading = '<w:pStyle w:val="Heading1"/>'
    body = f"<w:p><w:pPr>{heading}<w:sectPr/></w:pPr></w:p>", paragraph("Services", heading)
    assert read.text("a.docx", docx(*body, numbering=NUMBERING, styles=styles)) == "# 1. Services"


def test_tracked_changes_are_accepted_and_hidden_text_dropped(read):
    changes = f"<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{run('60')}</w:ins>"
    content = run("Pay in ") + changes + run(" or never", "<w:vanish/>") + run(" days.", '<w:vanish w:val="0"/>')
    assert read.text("a.docx", docx(paragraph(content))) == "Pay in 60 days."


def test_footnotes_and_cross_references_stay(read):
    field = f'<w:fldSimple w:instr="REF a">{run("4.2")}</w:fldSimple>'
    body = paragraph(run("See ") + field + '<w:r><w:footnoteReference w:id="5"/></w:r>')
    notes = f'<w:footnote w:id="5">{paragraph("As amended.")}</w:footnote>'
    assert read.text("a.docx", docx(body, footnotes=notes)) == "See 4.2[1]\n\n1. As amended."


def test_superscripts_symbols_and_formulas_keep_their_meaning(read):
    dose = (
        run("10")
        + run("9", '<w:vertAlign w:val="superscript"/>')
        + run(" m", '<w:rFonts w:ascii="Symbol"/>')
        + run("g")
    )
    parts = "<m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den>"
    text = read.text("a.docx", docx(paragraph(dose), paragraph(f"<m:oMath><m:f>{parts}</m:f></m:oMath>")))
    assert text == "10⁹ μg\n\n(1)/(2)"


def test_a_table_keeps_its_rows(read):
    rows = "".join(f"<w:tr><w:tc>{paragraph(a)}</w:tc><w:tc>{paragraph(b)}</w:tc></w:tr>" for a, b in ["a1", "b2"])
    assert read.text("a.docx", docx(f"<w:tbl>{rows}</w:tbl>")) == "| a | 1 |\n| b | 2 |"


def test_entities_are_never_expanded(read):
    assert "never expanded" in read.cause("a.docx", docx(paragraph("&e;"), prolog='<!DOCTYPE d [<!ENTITY e "x">]>'))
