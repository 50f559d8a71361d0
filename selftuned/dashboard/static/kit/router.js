// Shows the page that the address names, and redraws it without losing the reader's place.

import { button, card, empty } from "./components.js";
import { h, replace } from "./dom.js";
import { updateTimes } from "./format.js";
import { here } from "./places.js";

const MINUTE_MS = 60000;
const NOT_FOUND = { code: "PAGE_NOT_FOUND", message: "There is no such page." };

/**
 * `pages` maps patterns such as "/skills/:id" to { title(data), load(parameters), draw(data, parameters) }.
 * Returns the function that loads the current page again.
 */
export function startRouter(main, pages, { explain = failure, onShown } = {}) {
  let latest = 0;
  let shown = {};

  async function show() {
    const turn = ++latest;
    const { path, query } = here();
    const address = location.hash;
    main.ariaBusy = String(address !== shown.address);
    let content, title, answer;
    try {
      const [page, parameters] = match(pages, path, query);
      const data = await page.load(parameters);
      answer = JSON.stringify(data);
      if (turn !== latest) return;
      if (address !== shown.address || answer !== shown.answer) content = page.draw(data, parameters);
      title = page.title(data);
    } catch (error) {
      if (turn !== latest) return;
      const isBadAddress = error instanceof URIError || error.code === "INVALID_FLAG";
      [content, title, answer] = [explain(isBadAddress ? NOT_FOUND : error, show), "Not available", null];
    }
    main.ariaBusy = "false";
    document.title = `${title} · selftune`;
    if (query.page !== shown.page) scrollTo(0, 0);
    if (content && path === shown.path) redraw(main, content);
    else if (content) enter(main, content, Boolean(shown.path));
    shown = { address, path, answer, page: query.page };
    onShown?.(path);
  }

  addEventListener("hashchange", show);
  setInterval(updateTimes, MINUTE_MS);
  show();
  return show;
}

export function failure(error, retry) {
  const missing = error.code?.endsWith("NOT_FOUND");
  const next = missing ? h("a.button", { href: "#/" }, "Go to the overview") : button("Try again", retry);
  const look = missing ? { symbol: "search" } : { symbol: "alert", tone: "bad" };
  return card(null, null, empty({ ...look, title: error.message, text: error.suggestion, next }));
}

function match(pages, path, query) {
  for (const [pattern, page] of Object.entries(pages)) {
    const found = path.match(`^${pattern.replace(/:(\w+)/g, "(?<$1>[^/]+)")}$`);
    if (!found) continue;
    const named = Object.entries(found.groups ?? {}).map(([name, value]) => [name, decodeURIComponent(value)]);
    return [page, { ...query, ...Object.fromEntries(named) }];
  }
  throw NOT_FOUND;
}

function enter(main, content, takeFocus) {
  replace(main, content);
  scrollTo(0, 0);
  main.querySelector("[data-landing]")?.scrollIntoView({ block: "center" });
  if (takeFocus) main.focus({ preventScroll: true });
}

/** Focus, typing, open sections and scrolling pass to the element with the same `data-key` or `href`. */
function redraw(main, content) {
  const keyOf = (element) => element.dataset.key ?? element.getAttribute("href");
  const keyed = () => [...main.querySelectorAll("[data-key], [href]")];
  const before = new Map(keyed().map((it) => [keyOf(it), { open: it.open, scrollTop: it.scrollTop }]));
  const focused = document.activeElement;
  const position = keyed()
    .filter((it) => keyOf(it) === keyOf(focused))
    .indexOf(focused);
  replace(main, content);
  for (const element of keyed()) {
    const { open, scrollTop } = before.get(keyOf(element)) ?? {};
    if (open != null) element.open = open;
    if (scrollTop) element.scrollTop = scrollTop;
  }
  const successor = keyed().filter((it) => keyOf(it) === keyOf(focused))[position];
  if (successor instanceof HTMLInputElement) {
    successor.value = focused.value;
    successor.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  }
  successor?.focus({ preventScroll: true });
}
