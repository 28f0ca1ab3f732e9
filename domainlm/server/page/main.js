import { KINDS, answerView, badge } from "./answer.js";
import { ask, call, keepToken } from "./client.js";
import { byId, count, make } from "./dom.js";
import { chosen, showFilter } from "./filter.js";

const STAGES = {
  waiting: "Waiting for the server",
  searching: "Searching the documents",
  writing: "Writing an answer",
  checking: "Checking each sentence against the documents",
};

const [form, question, strategy, notice] = ["ask", "question", "strategy", "notice"].map(byId);

function warn(message) {
  notice.textContent = message;
  notice.hidden = !message;
}

async function start() {
  const { documents, model, strategies } = await call("about");
  byId("unlock").hidden = true;
  byId("about").textContent = [documents && count(documents, "document"), model?.split("@")[0].split("/").at(-1)].filter(Boolean).join(" · ");
  warn(documents ? "" : "This server has a model and no documents. Programs can reach the model at /v1.");
  byId("desk").hidden = !documents;
  offer(strategies);
  const kinds = Object.entries(KINDS).filter(([status]) => model || status !== "answered");
  byId("legend").replaceChildren(...kinds.flatMap(([status, { meaning }]) => [make("dt", {}, badge(status)), make("dd", {}, meaning)]));
  question.focus();
}

function offer(strategies) {
  const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
  const option = ({ name, title, description }) => make("option", { value: name, title: description }, capitalised(title));
  const groups = [...new Set(strategies.map((one) => one.domain))].map((domain) =>
    make("optgroup", { label: `Checked answer: ${domain}` }, strategies.filter((one) => one.domain === domain).map(option)),
  );
  strategy.replaceChildren(make("option", { value: "" }, "Quotations only"), ...groups);
  strategy.value = strategies[0]?.name ?? "";
  strategy.hidden = !strategies.length;
}

async function answer(body) {
  const stopper = new AbortController();
  const stage = make("span", {}, STAGES.waiting);
  const written = make("span", { className: "faint" });
  const stop = make("button", { type: "button", onclick: () => stopper.abort() }, "Stop");
  const result = make("div", {}, make("p", { className: "working" }, stage, written, stop));
  const scope = body.documents.length === 1 ? body.documents[0] : count(body.documents.length, "chosen document");
  const narrowed = body.documents.length && make("p", { className: "faint scope" }, `Only in ${scope}`);
  const card = make("article", { className: "box", ariaBusy: "true" }, make("h2", {}, body.question), narrowed, result);
  byId("answers").prepend(card);

  function announce(text) {
    if (byId("status").textContent !== text) byId("status").textContent = text;
  }
  function finish(className, summary, content) {
    const hadFocus = card.contains(document.activeElement);
    card.classList.add(className);
    card.ariaBusy = "false";
    result.replaceWith(make("div", {}, content));
    announce(summary);
    if (hadFocus) question.focus();
  }
  try {
    const found = await ask(body, stopper.signal, (progress) => {
      announce((stage.textContent = STAGES[progress.stage]));
      written.textContent = progress.stage === "writing" && progress.tokens ? count(progress.tokens, "token") : "";
    });
    finish(found.status, `${KINDS[found.status].name}. ${found.answer}`, answerView(found));
  } catch (error) {
    const message = stopper.signal.aborted ? "Stopped." : error.message;
    const onclick = () => {
      card.remove();
      question.focus();
      answer(body);
    };
    const again = make("button", { type: "button", onclick }, "Try again");
    finish("failed", message, make("p", { className: "problem" }, message, again));
  }
}

form.onsubmit = (event) => {
  event.preventDefault();
  const asked = question.value.trim();
  if (!asked) return;
  showFilter(false);
  answer({ question: asked, documents: [...chosen], strategy: strategy.value || null, quote_only: !strategy.value });
  // The question stays, to be asked another way or typed over. On a phone, its keyboard would hide the answer.
  matchMedia("(pointer: coarse)").matches ? question.blur() : question.select();
};
question.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
};
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  question.focus();
});

addEventListener("locked", () => {
  byId("desk").hidden = true;
  byId("unlock").hidden = false;
  byId("token").select();
});
byId("unlock").onsubmit = (event) => {
  event.preventDefault();
  keepToken(byId("token").value.trim());
  start().catch((error) => warn(error.status === 401 ? "That is not this server’s token." : error.message));
};

start().catch((error) => error.status === 401 || warn(error.message));
