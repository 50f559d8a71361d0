// Numbers and times, in words.

import { h } from "./dom.js";

const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
];

export const number = (value) => value.toLocaleString("en");
export const compact = (value) => value.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });
export const percent = (share) => (share == null ? "–" : `${Math.round(share * 100)}%`);
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

/** "rolled_back" becomes "Rolled back". */
export function words(identifier) {
  return identifier.charAt(0).toUpperCase() + identifier.slice(1).replaceAll("_", " ");
}

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? ["s", 1];
  return seconds < 1 ? "<1 s" : `${Math.floor(seconds / size)} ${unit}`;
}

/** How long ago, with the full time on hover. */
export function when(moment) {
  return h("time.relative.nowrap", { datetime: moment, title: new Date(moment).toLocaleString() }, relative(moment));
}

/** A page that has no news is not redrawn, but its times move on. */
export function updateTimes() {
  for (const time of document.querySelectorAll("time.relative")) time.textContent = relative(time.dateTime);
}

function relative(moment) {
  const seconds = (Date.now() - new Date(moment)) / 1000;
  const span = duration(Math.abs(seconds));
  return Math.abs(seconds) < 60 ? "just now" : seconds > 0 ? `${span} ago` : `in ${span}`;
}
