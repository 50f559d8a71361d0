// Tables and paging. The server sorts and cuts; these only link to the next request.

import { h } from "./dom.js";
import { number } from "./format.js";
import { here, refine } from "./places.js";

/**
 * A column is { label, cell(row), kind, sort }. Its kind holds classes: "number", "fill" or "wide-only".
 * With `href(row)`, the first cell is a link and the whole row follows it. `sorted` names the default order.
 */
export function table(columns, rows, { href, sorted } = {}) {
  const order = here().query.sort ?? sorted;
  const heading = ({ label, kind = "", sort, ascending }) => {
    const state = sort && sort === order && (ascending ? "ascending" : "descending");
    const text = sort ? h("a", { href: refine({ sort, page: null }) }, label) : label;
    return h(`th.${kind}`, { scope: "col", "aria-sort": state }, text);
  };
  const line = (row) => {
    const target = href?.(row);
    const cells = columns.map(({ cell, kind = "" }, index) =>
      h(`td.${kind}`, target && index === 0 ? h("a", { href: target }, cell(row)) : cell(row)),
    );
    const onclick = (event) => event.target.closest("a, button") || String(getSelection()) || location.assign(target);
    return target ? h("tr.linked", { onclick }, cells) : h("tr", cells);
  };
  return h("div.scroller", h("table", h("thead", h("tr", columns.map(heading))), h("tbody", rows.map(line))));
}

/** For an answer with `page`, `more` and perhaps `pages`. */
export function pager({ page, more, pages }) {
  if (page === 1 && !more) return null;
  const step = (label, to, possible) =>
    possible
      ? h("a.button", { href: refine({ page: to }), "data-key": label }, label)
      : h("button.button", { disabled: true }, label);
  const position = h("span.muted.small", `Page ${number(page)}`, pages ? ` of ${number(pages)}` : null);
  const steps = h("div.row", step("Previous", page - 1, page > 1), step("Next", page + 1, more));
  return h("nav.pager.row.spread", { "aria-label": "Pages" }, position, steps);
}
