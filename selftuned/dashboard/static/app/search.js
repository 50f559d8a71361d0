// Finds a skill or a section by name, or passes the words on to a page that searches prompts.

import { item } from "../kit/components.js";
import { h, replace } from "../kit/dom.js";
import { openDialog } from "../kit/overlays.js";
import { link } from "../kit/places.js";
import { get } from "./api.js";
import { health } from "./labels.js";
import { SECTIONS } from "./sections.js";

const SKILLS_SHOWN = 6;

export function openSearch() {
  const label = "Search skills, prompts and pages";
  const input = h("input", {
    type: "text",
    maxlength: 200,
    placeholder: label,
    "aria-label": label,
    oninput,
    onkeydown,
  });
  const results = h("div.results", { onclick: () => dialog.close() });
  const dialog = openDialog("dialog.finder", "Search", input, results);
  let looking;

  function oninput() {
    const q = input.value.trim();
    looking = find(q).then((found) => {
      if (q !== input.value.trim()) return;
      replace(results, found.map(item));
      results.firstChild.classList.add("chosen");
    });
  }

  async function onkeydown(event) {
    const step = { ArrowDown: "nextSibling", ArrowUp: "previousSibling" }[event.key];
    if (!step && event.key !== "Enter") return;
    event.preventDefault();
    await looking;
    const chosen = results.querySelector(".chosen");
    if (!step) return chosen.click();
    if (!chosen[step]) return;
    chosen.classList.remove("chosen");
    chosen[step].classList.add("chosen");
  }

  oninput();
}

async function find(q) {
  const sections = SECTIONS.filter(({ label }) => label.toLowerCase().startsWith(q.toLowerCase()));
  const pages = sections.map(({ path, label, symbol }) => ({ href: `#${path}`, symbol, title: label }));
  if (!q) return pages;
  const { rows } = await get("/skills", { q }).catch(() => ({ rows: [] }));
  const asSkill = (it) => ({
    href: link(["skills", it.key]),
    symbol: "skill",
    title: it.name,
    aside: health(it.status),
  });
  return [
    ...rows.slice(0, SKILLS_SHOWN).map(asSkill),
    ...pages,
    { href: link(["sessions"], { q }), symbol: "search", title: `Sessions that mention “${q}”` },
    { href: link(["triage"], { q }), symbol: "search", title: `Suspected misses that mention “${q}”` },
  ];
}
