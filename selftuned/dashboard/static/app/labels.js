// The words and tones for the daemon's codes.

import { dot, pill, tabs } from "../kit/components.js";
import { h } from "../kit/dom.js";
import { words } from "../kit/format.js";
import { link } from "../kit/places.js";

export const HEALTH_TONES = { healthy: "good", warning: "warn", critical: "bad", unknown: "neutral" };
const STATES = {
  waiting: ["Waiting", "accent"],
  deployed: ["Live", "good"],
  rolled_back: ["Rolled back", "bad"],
  suspected: ["Suspected", "warn"],
  confirmed: ["Confirmed", "bad"],
  running: ["Running", "accent"],
  failed: ["Failed", "bad"],
};
const CAUSES = {
  sibling: "Another skill fired",
  cut: "Description cut short",
  dropped: "Description dropped",
  left_out: "Left out of the list",
  names_only: "Name only",
  broken: "Broken header",
  shown: "Shown whole",
};
const FATE_TONES = { shown: "good", cut: "warn", dropped: "bad", left_out: "bad", broken: "bad", shadowed: "warn" };
const WINDOWS = [7, 30, 90, 365];

export const cause = (code) => CAUSES[code] ?? words(code);
export const fate = (code) => (code ? dot(cause(code), FATE_TONES[code]) : dot("Not found"));
export const health = (status) => dot(words(status), HEALTH_TONES[status]);
export const state = (code) => pill(...(STATES[code] ?? [words(code)]));
export const skillLink = (name, key = name) =>
  key ? h("a.name", { href: link(["skills", key]) }, name) : h("span.name", name);

/** The daemon's `Rate`, as `rateBar` takes it. */
export const asRate = ({ trigger_rate: rate, interval }) => ({ rate, low: interval?.[0], high: interval?.[1] });

export function windowTabs() {
  const choices = WINDOWS.map((days) => ({ value: String(days), label: days === 365 ? "Year" : `${days} days` }));
  return tabs("days", "Period", choices, "30");
}
