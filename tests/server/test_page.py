"""The page in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from domainlm import build_index
from tests.readers.build import lines, pdf
from tests.server.stand_ins import INSURANCE, TRUE, Paced, open_requests, until

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MARKUP = '<img src="/icon.svg" onerror="document.title=1"><script>document.title=2</script>'

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, start):
    """Opens a server's page. It must meet no script error, break no policy and ask no other origin."""
    faults = []

    def open_page(client, **options):
        page, url = browser.new_page(**options), str(client.base_url)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda note: "Content Security Policy" in note.text and faults.append(note.text))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.goto(url)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert faults == []


def ask(page, question):
    """The question's card."""
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")
    return page.locator("article").first


def tab_to(page, control):
    for _ in range(12):
        page.keyboard.press("Tab")
        if control.evaluate("one => one === document.activeElement"):
            return
    pytest.fail("Tab does not reach it")


def test_by_keyboard_from_a_question_to_its_highlighted_clause_and_back(start, visit, library):
    page = visit(start(library), permissions=["clipboard-read", "clipboard-write"])
    expect(page.get_by_label("Question")).to_be_focused()
    page.keyboard.type(f"{INSURANCE}\n")
    citation = page.get_by_role("button", name="Source 1: zorblat-supply.md")
    expect(citation).to_be_visible()
    tab_to(page, citation)
    page.keyboard.press("Enter")
    expect(page.locator("mark.current")).to_have_text(TRUE)
    expect(page.locator("mark.current")).to_be_in_viewport()
    expect(page.locator("#source-place")).to_contain_text("5. Insurance")
    page.keyboard.press("Escape")
    expect(citation).to_be_focused()
    page.get_by_role("button", name="Copy with citations").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").startswith(f"“{TRUE}” [1]\n\n[1] zorblat-supply.md, ")


def test_the_three_kinds_of_answer_the_strategies_and_the_filter(start, visit, library):
    model = Paced(f" The cover.\nRule: Clause five.\nApplication: It holds.\nConclusion: {TRUE}", held=True)
    page = visit(start(library, model))
    page.get_by_label("How to answer").select_option(label="IRAC")
    card = ask(page, INSURANCE)
    expect(card).to_contain_text("Writing an answer")
    model.may_go.set()
    expect(card.locator(".badge")).to_have_text("Checked answer")
    card.get_by_text("Reasoning steps (not checked)").click()
    expect(card.get_by_text("Clause five.")).to_be_visible()

    model.reply = " Supplier shall carry insurance of $9 for each claim."
    page.get_by_label("How to answer").select_option("grounded")
    expect(ask(page, INSURANCE).locator(".badge")).to_have_text("Quotation")
    expect(card).to_contain_text("withheld")
    expect(card).not_to_contain_text("$9")
    expect(ask(page, "Can Globex assign the supply agreement?").locator(".badge")).to_have_text("Not found")

    page.get_by_role("button", name="All documents").click()
    page.keyboard.type("quim")
    expect(page.get_by_role("checkbox")).to_have_count(1)
    page.get_by_role("checkbox", name="QuimbyFoods.md").check()
    expect(ask(page, "How much insurance?").locator("blockquote")).to_contain_text("$500,000")


def test_markup_stays_text_and_offsets_survive_emoji(start, visit, index_of):
    clause = f"The fee for late delivery is {MARKUP} ten dollars."
    text = "😀 A flood excuses a party.\n\n" * 800 + clause + "\n\n😀 A fire excuses a party." * 800
    page = visit(start(index_of({MARKUP: text})))
    card = ask(page, f"What is the fee for late delivery? {MARKUP}")
    card.locator("blockquote p", has_text="late delivery").get_by_role("button").click()
    expect(page.locator("mark.current")).to_have_text(clause)
    expect(page.locator("#source-name")).to_have_text(MARKUP)
    for name in ("Show earlier text", "Show later text"):
        page.get_by_role("button", name=name).click()
        expect(page.get_by_role("button", name=name)).to_be_hidden()
    assert page.locator("#source-text").text_content() == text
    assert (page.locator("img").count(), page.locator("script").count()) == (1, 1)  # The page's own.

    index_of({MARKUP: f"A new first line. {text}"})
    card.locator("button.number").first.click()
    expect(page.locator("#source-text")).to_contain_text("has changed")
    expect(page.locator("mark")).to_have_count(0)


def test_on_a_phone_a_pdf_opens_at_its_page(start, visit, embedder, tmp_path):
    file = tmp_path / f"{'a_long_name_' * 9}.pdf"
    file.write_bytes(pdf(lines("A flood excuses a party that gives notice."), lines(TRUE)))
    index = build_index(file, tmp_path / "index", overrides={"embedder": embedder}).out
    page = visit(start(index), viewport={"width": 360, "height": 640}, is_mobile=True, has_touch=True)
    card = ask(page, "Shall the supplier carry insurance for each claim?")
    card.locator("blockquote p", has_text=TRUE).get_by_role("button").tap()
    expect(page.locator("mark.current")).to_be_in_viewport()
    expect(page.locator("#source-place")).to_contain_text("Page 2")
    expect(page.locator(".page")).to_have_text(["Page 1", "Page 2"])
    page.get_by_role("button", name="Close").tap()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_token_is_asked_for_and_stop_frees_the_server(start, visit, library):
    model = Paced(held=True)
    client = start(library, model, token="open-sesame", overrides={"concurrency": 1})
    page = visit(client)
    for token, then in (("wrong", "#notice"), ("open-sesame", "#ask")):
        page.get_by_label("access token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator(then)).to_be_visible()
    ask(page, INSURANCE)
    until(lambda: model.calls)
    card = ask(page, INSURANCE)
    expect(card).to_contain_text("Writing an answer")
    card.get_by_role("button", name="Stop").click()
    until(lambda: open_requests(client) == 1)
    model.may_go.set()
    card.get_by_role("button", name="Try again").click()
    expect(page.locator("article .badge")).to_have_text(["Checked answer"] * 2)
