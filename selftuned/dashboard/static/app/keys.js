// Keyboard shortcuts. A page declares its own by giving a button a `shortcut`.

import { iconButton } from "../kit/components.js";
import { h } from "../kit/dom.js";
import { openDialog } from "../kit/overlays.js";
import { openSearch } from "./search.js";
import { SECTIONS } from "./sections.js";

const CHORD_MS = 1500;
const MAY_REPEAT = ["j", "k"]; // a key held down must never label a whole inbox
const TRIAGE = [
  ["y", "It needed the skill"],
  ["n", "It did not"],
  ["u", "Undo"],
  ["j", "Next"],
  ["k", "Previous"],
];

export function listenForKeys() {
  let chordUntil = 0;
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (target.matches("input, textarea, select") || (event.repeat && !MAY_REPEAT.includes(key))) return;
    const inChord = Date.now() < chordUntil;
    chordUntil = key === "g" ? Date.now() + CHORD_MS : 0;
    const section = SECTIONS.find((it) => it.key === key);
    const pressed = [...document.querySelectorAll("main [aria-keyshortcuts]")].find(
      (it) => it.ariaKeyShortcuts === key,
    );
    const action = inChord
      ? section && (() => location.assign(`#${section.path}`))
      : ({ "/": openSearch, "?": showKeys }[key] ?? (pressed && (() => pressed.click())));
    if (action) {
      event.preventDefault();
      action();
    }
  });
}

export function showKeys() {
  const row = ([keys, meaning]) =>
    h(
      "div.row.spread",
      meaning,
      h(
        "span.row",
        keys.split(" ").map((it) => h("kbd", it)),
      ),
    );
  const group = (title, rows) => h("div.stack.tight", h("h3.muted.small", title), rows.map(row));
  const places = group(
    "Go to",
    SECTIONS.map(({ key, label }) => [`g ${key}`, label]),
  );
  const others = h(
    "div.stack",
    group("Anywhere", [
      ["/", "Search"],
      ["?", "This list"],
    ]),
    group("In triage", TRIAGE),
  );
  const title = "Keyboard shortcuts";
  const header = h(
    "div.row.spread",
    h("h2", title),
    iconButton("cross", "Close", () => dialog.close()),
  );
  const dialog = openDialog("dialog", title, h("div.stack.tight", header, h("div.keys", places, others)));
}
