// The three kinds of answer. Each has its own name, sign, colour and typeface, so that none passes for another.
import { count, make, place } from "./dom.js";
import { openSource } from "./source.js";

export const KINDS = {
  answered: {
    name: "Checked answer",
    meaning: "Written by the model. Each sentence was checked against its sources.",
  },
  quoted: {
    name: "Quotation",
    meaning: "The documents’ own words nearest to the question. They may not answer it.",
  },
  not_found: {
    name: "Not found",
    meaning: "The question seems to be about a document or subject that is not here.",
  },
};

export const badge = (status) => make("span", { className: `badge ${status}` }, KINDS[status].name);

export function answerView(answer) {
  const { status, note, steps, passages } = answer;
  const nearest = passages.map((passage) => sourceRow(passage, []));
  return [
    make("p", { className: "verdict" }, badge(status), make("span", { className: "faint" }, KINDS[status].meaning)),
    note && make("p", { className: "note" }, note),
    { answered: checked, quoted: quotations, not_found: ({ answer }) => make("p", {}, answer) }[status](answer),
    make(
      "footer",
      {},
      steps.length && folded("Reasoning steps (not checked)", reasoning(steps)),
      folded(count(passages.length, "nearest passage"), nearest),
      // A browser gives the clipboard only to localhost and HTTPS.
      status !== "not_found" && navigator.clipboard && copyButton(answer),
    ),
  ];
}

function checked({ statements, citations }) {
  const sentences = statements.map((one) => [one.text, one.citations.map((n) => marker(n, citations)), " "]);
  const sources = citations.map((passage, n) => sourceRow(passage, citations, n + 1));
  return [make("p", { className: "written" }, sentences), make("div", { className: "sources" }, sources)];
}

function quotations({ citations }) {
  const groups = [];
  citations.forEach((passage, n) => {
    const last = groups.at(-1);
    if (last && reference(last.passage) === reference(passage)) last.places.push(n);
    else groups.push({ passage, places: [n] });
  });
  return groups.map(({ passage, places }) => {
    const lines = places.map((n) => make("p", {}, citations[n].text, marker(n, citations)));
    const caption = opener(passage, citations, { className: "caption" }, whereabouts(passage));
    return make("figure", {}, make("blockquote", {}, lines), make("figcaption", {}, caption));
  });
}

const reasoning = (steps) =>
  make("dl", { className: "steps" }, steps.map(({ name, text }) => [make("dt", {}, name), make("dd", {}, text)]));

const folded = (summary, content) => make("details", {}, make("summary", {}, summary), content);

const reference = (passage) => [passage.document, place(passage)].filter(Boolean).join(", ");

const whereabouts = (passage) => [
  make("span", { className: "document", title: passage.document }, passage.document),
  make("span", { className: "place" }, place(passage)),
];

function opener(passage, others, properties, ...children) {
  const onclick = ({ currentTarget }) => openSource(passage, others, currentTarget);
  return make("button", { type: "button", onclick, ...properties }, children);
}

function marker(n, citations) {
  const label = `Source ${n + 1}: ${reference(citations[n])}`;
  return opener(citations[n], citations, { className: "number", ariaLabel: label, title: label }, `${n + 1}`);
}

function sourceRow(passage, others, number) {
  const body = make("span", {}, whereabouts(passage), make("span", { className: "excerpt" }, passage.text));
  return opener(passage, others, { className: "source" }, number && make("span", { className: "number" }, `${number}`), body);
}

function copyButton({ status, statements, citations }) {
  const isQuoted = status === "quoted";
  const sentences = statements.map(({ text, citations }) => `${isQuoted ? `“${text}”` : text} [${citations.map((n) => n + 1).join(", ")}]`);
  const sources = citations.map((passage, n) => `[${n + 1}] ${reference(passage)}`);
  const button = make("button", { type: "button", className: "copy" }, "Copy with citations");
  button.onclick = async () => {
    await navigator.clipboard.writeText(`${sentences.join(isQuoted ? "\n" : " ")}\n\n${sources.join("\n")}`);
    button.textContent = "Copied";
  };
  button.onblur = () => (button.textContent = "Copy with citations");
  return button;
}
