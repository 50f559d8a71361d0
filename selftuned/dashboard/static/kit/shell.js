// The frame: the sidebar with its sections, the theme switch, and the place for the page.

import { iconButton } from "./components.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";

const root = document.documentElement;

/** A section is { path, label, symbol }. `search` goes above them, and `footer` below. */
export function buildShell({ name = "selftune", sections, search, footer }) {
  if (localStorage.theme) root.dataset.theme = localStorage.theme;
  const main = h("main", { tabindex: -1 });
  const counts = new Map(sections.map(({ path }) => [path, h("span.count")]));
  const links = sections.map(({ path, label, symbol }) =>
    h("a", { href: `#${path}` }, icon(symbol), label, counts.get(path)),
  );
  const sidebar = h(
    "aside.sidebar",
    h("a.brand", { href: "#/" }, h("img", { src: new URL("logo.svg", import.meta.url), alt: "" }), name),
    search,
    h("nav", { "aria-label": "Sections" }, links),
    h("footer", footer ?? h("span"), iconButton("theme", "Switch between light and dark", switchTheme)),
  );
  const skip = h("button.button.skip", { onclick: () => main.focus() }, "Skip to the page");
  document.body.prepend(skip, h("div.shell", sidebar, main));
  return {
    main,
    setCount: (path, text) => (counts.get(path).textContent = text || ""),
    markCurrent(path) {
      const section = `#/${path.split("/")[1]}`;
      for (const link of links) link.ariaCurrent = link.getAttribute("href") === section ? "page" : null;
      const current = links.find((link) => link.ariaCurrent);
      current?.parentNode.scrollTo({ left: current.offsetLeft - innerWidth / 3 });
    },
  };
}

/** Switching to the system's theme goes back to following it. */
function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  if ((root.dataset.theme ?? system) === system) {
    localStorage.theme = root.dataset.theme = system === "dark" ? "light" : "dark";
  } else {
    delete localStorage.theme;
    delete root.dataset.theme;
  }
}
