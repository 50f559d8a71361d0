// Shows measurements: headline numbers, bars, and the charts that the server draws.

import { h, replace, svg } from "./dom.js";
import { percent } from "./format.js";

const along = (share) => `${Math.min(share, 1) * 100}%`;

/** Four of { label, value, note }. */
export function stats(entries) {
  const stat = ({ label, value, note }) =>
    h("div.stat", h("dt", label), h("dd.value", value), h("dd.muted.small", note));
  return h("dl.card.stats", entries.map(stat));
}

export function meter(share, tone = "accent") {
  return h(`span.track.${tone}`, { "aria-hidden": true }, h("span", { style: { width: along(share) } }));
}

/** A rate on a scale from 0 to 100%, inside its interval. */
export function rateBar({ rate, low, high }, tone = "accent") {
  if (rate == null) return h("span.rate.muted", h("span.number", "–"), h("span.track"));
  const interval = h("span.interval", { style: { left: along(low), width: along(high - low) } });
  const point = h("span.point", { style: { left: along(rate) } });
  const title = `Likely between ${percent(low)} and ${percent(high)}`;
  return h("span.rate", { title }, h("span.number", percent(rate)), h(`span.track.${tone}`, interval, point));
}

/** `drawing` is an SVG as a tree of { tag, attributes, text, children }. */
export function chart(drawing, label) {
  const build = ({ tag, attributes, text, children }) => svg(tag, attributes, text, children.map(build));
  const frame = h("div.chart", { role: "img", "aria-label": label });
  replace(frame, build(drawing));
  return frame;
}
