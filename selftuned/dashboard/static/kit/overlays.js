// What appears over a page: dialogs and toasts.

import { h, replace } from "./dom.js";
import { icon } from "./icons.js";

const TOAST_MS = { good: 6000, warn: 15000, bad: 15000 };
const toasts = h("div.toasts", { role: "status" });
document.body.append(toasts);

export function toast(message, { tone = "good", action } = {}) {
  const shown = h(`div.toast.row.${tone}`, icon(tone === "good" ? "check" : "alert"), h("span", message), action);
  replace(toasts, shown);
  setTimeout(() => shown.remove(), TOAST_MS[tone]);
}

/** Escape, or a click outside, closes it. */
export function openDialog(selector, label, ...children) {
  const attributes = { "aria-label": label, closedby: "any", onclose: () => dialog.remove() };
  const dialog = h(selector, attributes, children);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Resolves to whether the user agreed. `extra` may hold a field, for the caller to read afterwards. */
export function confirm({ title, text, verb, kind = "primary", extra }) {
  const cancel = h("button.button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const footer = h("footer.row", cancel, h(`button.button.${kind}`, { value: "yes" }, verb));
  const form = h("form.stack.tight", { method: "dialog" }, h("h2", title), h("p.muted", text), extra, footer);
  const dialog = openDialog("dialog", title, form);
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")));
}
