"""Word documents, with tracked changes accepted. mammoth makes the HTML, once what it would lose is made plain text."""

from io import BytesIO
from xml.etree.ElementTree import Element, SubElement, tostring
from zipfile import ZipFile

import mammoth

from domainlm.errors import first_line
from domainlm.progress import size
from domainlm.readers.limits import MAX_WORD_XML_BYTES
from domainlm.readers.markup.docx_numbering import Numbering, setting
from domainlm.readers.markup.html import read_html
from domainlm.readers.markup.xml_tree import local
from domainlm.readers.office import Package, attribute
from domainlm.readers.results import Content, Refusal
from domainlm.readers.typography import in_font, subscript, superscript

_STYLE_MAP = "p.Title => h1:fresh\np[style-name='Title'] => h1:fresh\nbr[type='page'] => br\nbr[type='column'] => br"
_MATH = {"sup": superscript, "sub": subscript, "num": "({})".format, "den": "/({})".format, "rad": "√({})".format}
_MATH |= {"d": "({})".format}


def read_docx(package: Package) -> Content:
    xml_bytes = sum(part.file_size for part in package.archive.infolist() if part.filename.endswith(".xml"))
    if xml_bytes > MAX_WORD_XML_BYTES:
        raise Refusal(f"it holds more than {size(MAX_WORD_XML_BYTES)} of XML, the limit for a Word file. Split it")
    try:
        html = mammoth.convert_to_html(_simplified(package), style_map=_STYLE_MAP, convert_image=lambda _: []).value
    except (KeyError, ValueError, AttributeError, TypeError, OSError, RecursionError) as error:
        # mammoth has no error of its own: it trips over whatever is missing.
        raise Refusal(f"not a valid Word file ({first_line(error)})") from None
    return read_html(html).titled(package.title())


def _simplified(package: Package) -> BytesIO:
    """A copy that has only text. Every part has passed our parser, so mammoth's meets no entity."""
    styles, rules = (package.related(package.main, kind) for kind in ("styles", "numbering"))
    notes = {package.related(package.main, kind) for kind in ("footnotes", "endnotes")}
    comments = package.related(package.main, "comments")
    links = {name for name in package.archive.namelist() if name.endswith(".rels")}
    copy = BytesIO()
    with ZipFile(copy, "w") as archive:
        for part in {package.main, styles, comments, *notes, *links} & set(package.archive.namelist()):
            tree = package.tree(part)
            if part == package.main or part in notes:
                _spell_out(tree, Numbering(package.tree(rules), package.tree(styles)))
            archive.writestr(part, tostring(tree))
    return copy


def _spell_out(parent: Element, numbering: Numbering) -> None:
    namespace = parent.tag.removesuffix(local(parent.tag))

    def run(text: str) -> Element:
        element = Element(f"{namespace}r")
        SubElement(element, f"{namespace}t").text = text
        return element

    for position, child in enumerate(parent):
        match local(child.tag):
            case "Choice":  # A text box comes twice, and mammoth reads the fallback.
                continue
            case "tr" if child.find("{*}trPr/{*}del") is not None:
                continue
            case "p" if _is_printed(child) and (label := numbering.label(child)):
                child.insert(0, run(f"{label} "))
            case "fldSimple":  # A cross-reference or a date, with its value inside.
                child.tag = f"{namespace}smartTag"
            case "oMath" | "oMathPara":
                parent[position] = run(_formula(child))
                continue
            case "r" if _is_hidden(child):
                child.clear()
            case "r" if font := attribute(child.find("{*}rPr/{*}rFonts"), "ascii"):
                for text in child.iterfind("{*}t"):
                    text.text = in_font(text.text or "", font)
        _spell_out(child, numbering)


def _is_hidden(run: Element) -> bool:
    return run.find("{*}rPr/{*}vanish") is not None and setting(run, "rPr/vanish") not in ("0", "false")


def _is_printed(paragraph: Element) -> bool:
    """Word gives no number to a deleted paragraph, nor to one that only holds a section break."""
    is_break = paragraph.find("{*}pPr/{*}sectPr") is not None and paragraph.find(".//{*}t") is None
    return not is_break and paragraph.find("{*}pPr/{*}rPr/{*}del") is None


def _formula(element: Element) -> str:
    name = local(element.tag)
    text = (element.text or "") if name == "t" else "".join(map(_formula, element))
    return _MATH[name](text) if name in _MATH and text else text
