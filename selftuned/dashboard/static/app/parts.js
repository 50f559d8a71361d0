// Pieces that several pages show.

import { button, card, dot, empty } from "../kit/components.js";
import { h } from "../kit/dom.js";
import { chart } from "../kit/figures.js";
import { toast } from "../kit/overlays.js";
import { refine } from "../kit/places.js";
import { get, post } from "./api.js";
import { refresh } from "./state.js";

const CHART_MARGINS = 22;

export function loadTimeline(query) {
  const main = document.querySelector("main");
  const width = main.clientWidth - 2 * parseFloat(getComputedStyle(main).paddingLeft) - CHART_MARGINS;
  return get("/timeline", { ...query, width: Math.max(Math.round(width), 200) });
}

export function timelineCard({ drawing, caption }) {
  const title = "Trigger rate over time";
  if (!drawing) {
    const text = "The line appears once a skill has had a chance to fire in this period.";
    return card(title, null, empty({ symbol: "clock", title: "Nothing to draw yet", text }));
  }
  const keys = [h("span.dot.band.accent", "95% interval"), dot("Deploy", "good"), dot("Rollback", "bad")];
  return card(title, h("div.row.legend.muted", keys), chart(drawing, caption));
}

export function nothingMatches(q) {
  const next = h("a.button", { href: refine({ q: null, page: null, status: null, fate: null }) }, "Clear the search");
  return empty({ symbol: "search", title: q ? `Nothing matches “${q}”` : "Nothing matches", next });
}

export function syncButton() {
  return button(
    "Read my history now",
    async () => {
      await post("/sync");
      toast("Your agents' history has been read.");
      refresh();
    },
    { kind: "primary" },
  );
}

export function loopState({ autonomy, paused }) {
  return !autonomy ? dot("Observing only") : paused ? dot("Loop paused", "warn") : dot("Loop on", "good");
}
