import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

ARTICLE = """<?xml version="1.0"?><!DOCTYPE article PUBLIC "-//NLM//DTD" "absent.dtd">
<article xmlns:mml="http://www.w3.org/1998/Math/MathML"><front>
<journal-meta><issn>1234</issn></journal-meta><article-meta><article-id>77</article-id>
<title-group><article-title>CO<sub>2</sub> in <italic>mice</italic></article-title></title-group>
<abstract><p>We gave 5 &mu;g.</p></abstract></article-meta></front>
<body><sec><label>1.</label><title>Methods</title><p>At 10<sup>9</sup>/L [<xref>3</xref>], <alternatives>
<tex-math>x^2</tex-math><mml:math><mml:msup><mml:mi>x</mml:mi><mml:mn>2</mml:mn></mml:msup></mml:math></alternatives>.</p>
<sec><title>Doses</title><list list-type="order"><list-item><p>Low</p></list-item></list>
<table-wrap><label>Table 1</label><caption><title>Results</title></caption>
<table><tr><th>Arm</th><th>n</th></tr><tr><td>A</td><td>12</td></tr></table></table-wrap></sec></sec></body>
<back><fn-group><fn><p>No conflicts.</p></fn></fn-group><ref-list><ref>Smith 1999</ref></ref-list></back></article>"""

LABEL = """<document xmlns="urn:hl7-org:v3"><title>These highlights are brief.</title><component><structuredBody>
<component><section><subject><manufacturedProduct><name>Tavrel</name><genericMedicine><name>tavrelol</name>
</genericMedicine></manufacturedProduct></subject></section></component>
<component><section><code displayName="DOSAGE"/><title>2 DOSAGE</title><text>
<paragraph>Give <content>≥ 5 mg/m<sup>2</sup></content><footnote>With food</footnote>.</paragraph>
<list><item>Daily</item><item>By mouth</item></list></text></section></component>
</structuredBody></component></document>"""


def test_an_article_keeps_its_structure_and_loses_its_references(read):
    document = read.document("a.nxml", ARTICLE)
    assert (document.id, document.metadata) == ("a.nxml", {"title": "CO₂ in mice"})
    assert document.text.split("\n\n") == [
        "# CO₂ in mice",
        "## Abstract",
        "We gave 5 μg.",
        "## 1. Methods",
        "At 10⁹/L [3], x².",
        "### Doses",
        "1. Low",
        "Table 1 Results",
        "| Arm | n |\n| A | 12 |",
        "No conflicts.",
    ]


def test_a_drug_label_goes_by_its_products_name(read):
    assert read.text("a.xml", LABEL).split("\n\n") == [
        "# Tavrel (tavrelol)",
        "These highlights are brief.",
        "## 2 DOSAGE",
        "Give ≥ 5 mg/m² [With food].",
        "- Daily\n- By mouth",
    ]


def test_each_pubmed_record_is_a_document(read):
    record = """<PubmedArticle><PMID>{}</PMID><ArticleTitle>Aspirin</ArticleTitle>
        <Abstract><AbstractText Label="RESULTS">p &lt; 0.05</AbstractText></Abstract></PubmedArticle>"""
    items = read.all("a.xml", f"<PubmedArticleSet>{record.format(11)}{record.format(12)}</PubmedArticleSet>")
    assert [item.id for item in items] == ["a.xml:11", "a.xml:12"]
    assert items[1].text == "# Aspirin\n\nRESULTS: p < 0.05"


def test_other_xml_gives_its_paragraphs_and_named_values(read):
    xml = "\n<case><year>1999</year><held>The <i>lease</i> was void.\n\nCosts follow.</held></case>"
    assert read.text("a.xml", xml) == "year: 1999\n\nThe lease was void.\n\nCosts follow."


@pytest.mark.parametrize("encoding", ["UTF-16", "ISO-8859-2"])
def test_the_declared_encoding_is_used(read, encoding):
    assert read.text("a.xml", f'<?xml version="1.0" encoding="{encoding}"?><p>Dvořák</p>'.encode(encoding)) == "Dvořák"


@pytest.mark.parametrize("definition", ['"aaaa"', 'SYSTEM "other.txt"'])
def test_entities_are_never_expanded(read, definition):
    read.save("other.txt", "private")
    assert "never expanded" in read.cause("a.xml", f"<!DOCTYPE a [<!ENTITY e {definition}>]><a>&e;</a>")


def test_broken_or_deep_xml_is_refused(read):
    assert "mismatched tag: line 2" in read.cause("a.xml", "<a>\n</b>")
    assert "nested more than 200" in read.cause("a.xml", "<a>" * 201)
    assert read.text("a.xml", "<a>x " * 200 + "</a>" * 200).count("x") == 200


TAGS = [
    "sec",
    "section",
    "title",
    "label",
    "p",
    "list",
    "list-item",
    "item",
    "caption",
    "fig",
    "italic",
    "sup",
    "table-wrap",
    "fn",
    "text",
    "paragraph",
    "other",
]
TREES = st.recursive(
    st.just(" WORD "),
    lambda inner: st.builds(
        lambda tag, parts: f"<{tag}>{''.join(parts)}</{tag}>", st.sampled_from(TAGS), st.lists(inner, max_size=4)
    ),
    max_leaves=15,
)
ROOTS = [
    "<article><front/><body>{}</body></article>",
    '<document xmlns="urn:hl7-org:v3"><component><structuredBody>{}</structuredBody></component></document>',
    "<records>{}</records>",
]


@pytest.mark.parametrize("root", ROOTS, ids=["article", "label", "unknown"])
@given(st.lists(TREES, max_size=4))
def test_no_word_is_lost_or_doubled_in_any_tree(read, root, trees):
    pieces = root.format("<p> WORD </p>" + "".join(trees)).split("WORD")
    words = [f"word{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(len(pieces) - 1)]
    text = read.text("a.xml", "".join(map(str.__add__, pieces, [*words, ""])))
    assert sorted(re.findall(r"word[a-z]{2}", text)) == sorted(words)
