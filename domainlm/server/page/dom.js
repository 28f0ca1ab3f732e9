export const byId = (id) => document.getElementById(id);

/** An element. Strings among the children become text, never markup, and what is false or empty is left out. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Where a passage is in its document. */
export const place = ({ page, headings }) =>
  [page && `Page ${page}`, headings.slice(-3).join(" › ")].filter(Boolean).join(" · ");
