// Numbers and times, in words.

import { h } from "./dom.js";

const UNITS = [["d", 86400], ["h", 3600], ["min", 60]];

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
  const date = new Date(moment);
  const seconds = (Date.now() - date) / 1000;
  const span = duration(Math.abs(seconds));
  const text = Math.abs(seconds) < 60 ? "just now" : seconds > 0 ? `${span} ago` : `in ${span}`;
  return h("time.nowrap", { datetime: moment, title: date.toLocaleString() }, text);
}
