import { asRate, cause, HEALTH_TONES, health } from "./app/labels.js";
import { card, command, dot, empty, list, pageHeader, pill, searchField, tabs } from "./kit/components.js";
import { h } from "./kit/dom.js";
import { meter, rateBar, stats } from "./kit/figures.js";
import { counted, number, percent, when } from "./kit/format.js";
import { link } from "./kit/places.js";
import { table } from "./kit/table.js";
import { get } from "./session.js";

const STANDINGS = {
  proved: ["Proved out", "good"],
  mixed: ["Mixed results", "warn"],
  failed: ["Did not hold", "bad"],
  unproven: ["Not proved yet", "accent"],
};
const OUTCOMES = { stable: "held", watching: "being watched", regressed: "regressed", rolled_back: "rolled back", replaced: "replaced" };

const none = () => h("span.muted", "–");
const count = (value) => (value ? number(value) : none());
const misses = (row) => row.confirmed + row.suspected;
const rate = (row) => rateBar(asRate(row), HEALTH_TONES[row.status]);
const described = (row) => (row.description === "[private]" ? "Withheld, as it may quote a prompt" : row.description || "No description");
const outcomes = (row) => Object.keys(OUTCOMES).filter((it) => row.outcomes[it]).map((it) => `${number(row.outcomes[it])} ${OUTCOMES[it]}`).join(", ");
const periods = () => tabs("days", "Period", [7, 30, 90].map((days) => ({ value: String(days), label: `${days} days` })), "30");
const day = (iso) => new Date(iso).toLocaleDateString("en", { dateStyle: "medium", timeZone: "UTC" });

function headline(totals, proved) {
  return stats([
    { label: "Trigger rate", value: percent(totals.trigger_rate), note: `${number(totals.triggers)} of ${counted(totals.chances, "chance")}` },
    { label: "Misses", value: number(misses(totals)), note: `${number(totals.confirmed)} confirmed` },
    { label: "Proved descriptions", value: number(proved), note: `from ${counted(Object.values(totals.outcomes).reduce((a, b) => a + b, 0), "deploy")}` },
    { label: "Members", value: number(totals.members), note: "active in this period" },
  ]);
}

function causes(totals) {
  const row = ([code, amount]) => h("div", h("div.row.spread", cause(code), h("span.number.name", number(amount))), meter(amount / misses(totals)));
  const rows = Object.entries(totals.causes).map(row);
  return card("Causes of misses", null, rows.length ? h("div.padded.causes", rows) : h("p.padded.muted", "Nothing was missed in this period."));
}

const about = (row) => [
  h("span.row", h("span.name.clip", row.name), row.proved > 0 && pill(`${row.proved} proved`, "good")),
  h("span.muted.small.clip", described(row)),
];
const SKILL_COLUMNS = [
  { label: "Skill", kind: "fill", cell: about },
  { label: "Status", kind: "wide-only", cell: (row) => health(row.status) },
  { label: "Trigger rate", kind: "bar", cell: rate },
  { label: "Fired", kind: "number.wide-only", cell: (row) => count(row.triggers) },
  { label: "Missed", kind: "number.wide-only", cell: (row) => count(misses(row)) },
  { label: "Members", kind: "number.wide-only", cell: (row) => count(row.members) },
  { label: "Versions", kind: "number.wide-only", cell: (row) => number(row.versions) },
];

export const skills = {
  title: () => "Team skills",
  load: ({ days }) => get("/skills", { days }),
  draw(totals, { days, q = "" }) {
    const header = pageHeader({ title: "Team skills", lead: "How often each one fires when a prompt needs it, across all members.", actions: periods() });
    if (!totals.skills.length) {
      const next = command(`selftune alpha join ${location.href.split("#")[0].replace(/\/$/, "")}`);
      return [header, card(null, null, empty({ symbol: "inbox", title: "No counts yet", text: "Each member runs this once on each of their machines.", next }))];
    }
    const rows = totals.skills.filter((row) => `${row.name} ${row.description}`.toLowerCase().includes(q.trim().toLowerCase()));
    const href = (row) => link(["skills", row.skill], { days });
    const body = rows.length ? table(SKILL_COLUMNS, rows, { href }) : empty({ symbol: "search", title: "No skill matches" });
    const proved = totals.skills.reduce((sum, row) => sum + row.proved, 0);
    return [header, headline(totals, proved), causes(totals), card("Skills", searchField("Filter skills"), body)];
  },
};

function version(row) {
  const measure = (label, value, kind = "") => value && h(`div.${kind}`, h("dt", label), h("dd", value));
  const reasons = Object.entries(row.causes).map(([code, amount]) => `${cause(code)} (${number(amount)})`).join(", ");
  const use = row.in_use_by ? `In use by ${counted(row.in_use_by, "member")}` : "No longer in use";
  const standing = pill(...(STANDINGS[row.standing] ?? ["As written"]));
  return h(
    "div.padded.stack.tight.version",
    h("div.row.spread", h("div.row", standing, h("span.muted.small", use)), h("code.muted", { title: "Version" }, row.version.slice(0, 7))),
    h("p.quoted", described(row)),
    h(
      "dl.measures",
      measure(row.chances ? `Fired on ${number(row.triggers)} of ${number(row.chances)}` : "No chances yet", rate(row), "bar"),
      measure("Held-out test", row.held_out?.map(percent).join(" → ")),
      row.deployed_on && measure(`Deploys since ${day(row.deployed_on)}`, outcomes(row)),
      measure("Misses", reasons),
      measure("False triggers", row.false_triggers > 0 && number(row.false_triggers)),
    ),
  );
}

export const skill = {
  title: (story) => story.skill.name,
  load: ({ key, days }) => get(`/skills/${encodeURIComponent(key)}`, { days }),
  draw: ({ skill, versions }, { days }) => [
    pageHeader({ title: skill.name, back: { href: link([], { days }), label: "Team skills" }, actions: periods() }),
    headline(skill, skill.proved),
    causes(skill),
    card("Versions", h("span.muted", "One for each description, the most used first"), list(versions.map(version))),
  ],
};

const MEMBER_COLUMNS = [
  { label: "Member", kind: "fill", cell: (row) => h("span.name.clip", row.name) },
  { label: "Token", cell: (row) => (row.revoked ? dot("Revoked") : dot("Active", "good")) },
  { label: "Machines", kind: "number.wide-only", cell: (row) => count(row.machines) },
  { label: "Last upload", kind: "number", cell: (row) => (row.uploaded_at ? when(row.uploaded_at) : h("span.muted", "Never")) },
];

export const members = {
  title: () => "Members",
  load: () => get("/members"),
  draw: ({ members }) => [
    pageHeader({ title: "Members", lead: "Whose counts are in the totals. Whoever runs the hub adds and revokes them." }),
    card(null, null, table(MEMBER_COLUMNS, members)),
  ],
};
