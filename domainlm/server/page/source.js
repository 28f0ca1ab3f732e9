// A document, with the cited passage highlighted: beside the answers on a wide screen, and over them on a narrow one.
import { call } from "./client.js";
import { byId, make, place } from "./dom.js";

const REACH = 20_000; // Characters that are fetched on each side of a passage, and each time that more is asked for.
const CHANGED = "This document has changed since the answer was given. Ask the question again.";

const [dialog, scroller, text, earlier, later] = ["source", "source-scroll", "source-text", "earlier", "later"].map(byId);
const isWide = matchMedia("(min-width: 64rem)");
let shown;

/** Show `passage`, and more faintly those of `others` that are in the same document. */
export async function openSource(passage, others, opener) {
  shown?.opener.removeAttribute("aria-current");
  opener.ariaCurrent = "true";
  const marked = others.filter((one) => one.document === passage.document && one.source === passage.source);
  const start = Math.max(0, passage.start - REACH);
  const view = (shown = { passage, marked, opener, start, end: start });
  byId("source-name").textContent = passage.document;
  byId("source-place").textContent = place(passage);
  text.replaceChildren();
  earlier.hidden = later.hidden = true;
  if (!dialog.open) isWide.matches ? dialog.show() : dialog.showModal();
  scroller.focus();
  await load(view, start, passage.end + REACH, "append");
  if (view !== shown) return;
  const mark = text.querySelector("mark.current");
  mark?.scrollIntoView({ block: mark.offsetHeight < scroller.clientHeight ? "center" : "start" });
}

async function load(view, start, end, side) {
  const { passage } = view;
  earlier.disabled = later.disabled = true;
  try {
    const found = await call("source", { document: passage.document, source: passage.source, start, length: end - start });
    if (view !== shown) return;
    // The server counts code points, and a string's own offsets would count an emoji twice.
    const characters = Array.from(found.text);
    const slice = (from, to) => characters.slice(from - start, to - start).join("");
    const holdsPassage = start <= passage.start && passage.end <= end;
    if (holdsPassage && slice(passage.start, passage.end) !== passage.text) throw new Error(CHANGED);
    text[side](...pieces(view, found, slice));
    [view.start, view.end] = [Math.min(view.start, start), Math.max(view.end, found.end)];
    earlier.hidden = view.start === 0;
    if (side === "append") later.hidden = !found.has_more;
  } catch (error) {
    if (view === shown) text[side](make("p", { className: "problem", role: "alert" }, error.status === 404 ? CHANGED : error.message));
  } finally {
    earlier.disabled = later.disabled = false;
  }
}

/** The text, cut wherever a page or a highlight begins or ends. */
function pieces({ passage, marked }, { start, end, pages }, slice) {
  const pageAt = new Map(Object.entries(pages).map(([page, offset]) => [offset, page]));
  const edges = [start, end, ...pageAt.keys(), ...[passage, ...marked].flatMap((one) => [one.start, one.end])];
  const cuts = [...new Set(edges)].filter((cut) => start <= cut && cut <= end).sort((a, b) => a - b);
  return cuts.slice(0, -1).flatMap((from, n) => {
    const words = slice(from, cuts[n + 1]);
    const holds = (one) => one.start <= from && from < one.end;
    const className = holds(passage) ? "current" : marked.some(holds) && "other";
    const piece = className ? make("mark", { className }, words) : make("span", {}, withHeadings(words));
    return pageAt.has(from) ? [make("span", { className: "page" }, `Page ${pageAt.get(from)}`), piece] : [piece];
  });
}

/** The readers mark a heading with hashes. Those stay, faintly, since they may be the document's own. */
const withHeadings = (words) =>
  words.split(/^(#{1,6} )(.*)$/m).map((part, n) => (n % 3 ? make("span", { className: n % 3 === 1 ? "faint" : "heading" }, part) : part));

earlier.onclick = async () => {
  const below = scroller.scrollHeight - scroller.scrollTop;
  scroller.focus();
  await load(shown, Math.max(0, shown.start - REACH), shown.start, "prepend");
  scroller.scrollTop = scroller.scrollHeight - below;
};
later.onclick = () => {
  scroller.focus();
  load(shown, shown.end, shown.end + REACH, "append");
};
byId("source-close").onclick = isWide.onchange = () => dialog.close();
addEventListener("keydown", ({ key }) => key === "Escape" && dialog.close());
dialog.onclose = () => {
  if (dialog.open) return; // Another citation has opened it since.
  shown.opener.removeAttribute("aria-current");
  shown.opener.focus();
};
