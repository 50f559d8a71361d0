// The pieces that pages are made of. A tone is "good", "warn", "bad", "accent" or "neutral".

import { h } from "./dom.js";
import { number } from "./format.js";
import { icon } from "./icons.js";
import { toast } from "./overlays.js";
import { here, refine } from "./places.js";

const TYPING_PAUSE_MS = 200;

export function pageHeader({ title, lead, back, actions }) {
  const way = back && h("a.row.muted.small", { href: back.href }, `← ${back.label}`);
  const text = h("div", way, h("h1.row", title), lead && h("p", lead));
  return h("header.page-header", text, actions && h("div.row", actions));
}

export function card(title, aside, ...children) {
  return h("section.card", title && h("header", h("h2", title), aside), children);
}

export const list = (rows) =>
  h(
    "ul.list",
    rows.map((row) => h("li", row)),
  );

export function item({ href, symbol, tone = "neutral", title, detail, aside }) {
  const text = h("div.grow", h("div", title), detail && h("div.muted.small.clamp", detail));
  return h(`${href ? "a" : "div"}.item.${tone}`, { href }, symbol && icon(symbol), text, aside);
}

export const pill = (text, tone = "neutral") => h(`span.pill.${tone}`, text);
export const dot = (text, tone = "neutral") => h(`span.dot.${tone}`, text);
export const notice = (tone, ...children) => h(`p.notice.${tone}`, children);

/** A label and value for each row. A row without a value is left out. */
export function facts(rows) {
  return h(
    "dl.facts",
    rows.filter(([, value]) => value).map(([label, value]) => [h("dt", label), h("dd", value)]),
  );
}

/** One of the daemon's sentences, with what it puts in backticks set as code. */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

/** It cannot be pressed again while its action runs, and it reports a failure. */
export function button(label, action, { kind = "", symbol, shortcut, key = label } = {}) {
  async function onclick() {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    await reporting(action);
    element.ariaBusy = null;
  }
  const hint = shortcut && h("kbd", { "aria-hidden": true }, shortcut);
  const attributes = { type: "button", onclick, "data-key": key, "aria-keyshortcuts": shortcut };
  const element = h(`button.button.${kind}`, attributes, symbol && icon(symbol), label, hint);
  return element;
}

export function iconButton(symbol, label, onclick) {
  return h("button.button.quiet", { type: "button", title: label, "aria-label": label, onclick }, icon(symbol));
}

export async function reporting(action) {
  try {
    await action();
  } catch (error) {
    toast(prose(`${error.message} ${error.suggestion ?? ""}`), { tone: "bad" });
  }
}

export function command(text) {
  const copy = () => reporting(() => navigator.clipboard.writeText(text).then(() => toast("Copied.")));
  return h("span.command", h("code", text), iconButton("copy", "Copy the command", copy));
}

export function empty({ symbol, tone = "neutral", title, text, next }) {
  return h(`div.empty.${tone}`, icon(symbol), h("h2", title), text && h("p", prose(text)), next);
}

/** Links that set one parameter of the address. */
export function tabs(parameter, label, choices, fallback = choices[0].value) {
  const current = here().query[parameter] ?? fallback;
  const links = choices.map(({ value, label, count }) => {
    const attributes = { href: refine({ [parameter]: value, page: null }), "aria-current": value === current };
    return h("a", attributes, label, count != null && h("span.count", number(count)));
  });
  return h("nav.tabs", { "aria-label": label }, links);
}

/** Keeps the address's `q` in step with what is typed. */
export function searchField(label) {
  let timer;
  function oninput({ target, isComposing }) {
    const { path } = here();
    const search = () => here().path === path && location.replace(refine({ q: target.value, page: null }));
    clearTimeout(timer);
    if (!isComposing) timer = setTimeout(search, TYPING_PAUSE_MS); // a redraw would end an input method's word
  }
  const names = { placeholder: label, "aria-label": label, "data-key": "search" };
  const events = { oninput, oncompositionend: oninput };
  return h("input.field", { type: "search", maxlength: 200, value: here().query.q, ...events, ...names });
}

export function disclosure(key, summary, ...children) {
  return h("details", { "data-key": key }, h("summary", { "data-key": `${key} summary` }, summary), children);
}
