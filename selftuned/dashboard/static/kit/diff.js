// Shows what a change does to a text.

import { h } from "./dom.js";

const LINE_TONES = [
  [/^(\+\+\+ |--- |@@)/, "neutral"],
  [/^\+/, "good"],
  [/^-/, "bad"],
];
const PIECES = { same: "span", added: "ins.good", removed: "del.bad" };

export function unifiedDiff(text) {
  const line = (content) => h(`div.${LINE_TONES.find(([start]) => start.test(content))?.[1] ?? ""}`, content);
  return h("div.diff", { tabindex: 0, role: "group", "aria-label": "Diff" }, text.trimEnd().split("\n").map(line));
}

/** From pieces of { change: "same" | "added" | "removed", text }. */
export function rewording(pieces) {
  return h(
    "p.rewording.quoted",
    pieces.map(({ change, text }) => h(PIECES[change], text)),
  );
}
