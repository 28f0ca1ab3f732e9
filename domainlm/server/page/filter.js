// Which documents to search. The server narrows the list, since an index may hold very many.
import { call } from "./client.js";
import { byId, count, make } from "./dom.js";

export const chosen = new Set();

const [toggle, panel, words] = ["filter-toggle", "filter", "filter-words"].map(byId);
let latest;

export function showFilter(open) {
  panel.hidden = !open;
  toggle.ariaExpanded = String(open);
  if (!open) return;
  words.focus();
  list();
}

function summarise() {
  toggle.textContent = chosen.size ? count(chosen.size, "document") : "All documents";
  toggle.classList.toggle("active", chosen.size > 0);
}

function option(id) {
  const onchange = ({ target }) => {
    chosen[target.checked ? "add" : "delete"](id);
    summarise();
  };
  return make("label", {}, make("input", { type: "checkbox", checked: chosen.has(id), onchange }), make("span", {}, id));
}

async function list() {
  const request = (latest = call("documents", { words: words.value }));
  const { documents = [], total, message } = await request.catch((error) => error);
  if (request !== latest) return;
  byId("filter-list").replaceChildren(...[...new Set([...chosen, ...documents])].map(option));
  const rest = total > documents.length ? `${count(total - documents.length, "more document")}. Type to narrow the list.` : "";
  byId("filter-note").textContent = message ?? (total ? rest : "No document has such a name.");
}

toggle.onclick = () => showFilter(panel.hidden);
words.oninput = list;
byId("filter-clear").onclick = () => {
  chosen.clear();
  summarise();
  list();
};
panel.onkeydown = (event) => {
  // Enter would send the question.
  if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
  if (event.key !== "Escape") return;
  event.stopPropagation();
  showFilter(false);
  toggle.focus();
};
