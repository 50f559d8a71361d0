import { button, card, empty, facts, item, list, pageHeader, pill, prose } from "../../kit/components.js";
import { h } from "../../kit/dom.js";
import { rateBar, stats } from "../../kit/figures.js";
import { counted, number, percent, when, words } from "../../kit/format.js";
import { confirm, toast } from "../../kit/overlays.js";
import { link } from "../../kit/places.js";
import { table } from "../../kit/table.js";
import { get, post } from "../api.js";
import { asRate, cause, fate, HEALTH_TONES, skillLink, state, windowTabs } from "../labels.js";
import { loadTimeline, timelineCard } from "../parts.js";
import { agentTitle, refresh, shortPath } from "../state.js";
import { versionCard } from "../version.js";

const TYPES = { explicit: "Names the skill", implicit: "Describes the task", contextual: "Buries it in other detail" };
const TRENDS = { up: "rising", down: "falling", stable: "steady" };

export const skill = {
  title: ([{ report }]) => report.skill.name,
  load: ({ key, days }) => Promise.all([get("/skill", { skill: key, days }), loadTimeline({ skill: key, days })]),
  draw([story, timeline], { key, days }) {
    const { report } = story;
    const { name, status, description } = report.skill;
    const inbox = (query) => link(["triage"], { skill: key, days, ...query });
    return [
      pageHeader({
        back: { href: link(["skills"], { days }), label: "Skills" },
        title: [name, pill(words(status), HEALTH_TONES[status])],
        lead: description || "It has no description.",
        actions: [windowTabs(), button("Improve", () => improve(key, name), { kind: "primary" })],
      }),
      headline(report),
      (timeline.drawing || !report.causes.length) && timelineCard(timeline),
      h(
        "div.columns",
        h("div.stack", causes(report, inbox), latestMisses(story.misses, inbox)),
        h("div.stack", types(report, inbox), rivals(report), whereabouts(story)),
      ),
      versions(story),
    ];
  },
};

async function improve(key, name) {
  const text =
    "selftune writes new descriptions from the misses and tests the best on prompts that it never saw. That spends model calls. A winner waits for your approval.";
  if (!(await confirm({ title: `Look for a better description of ${name}?`, text, verb: "Start" }))) return;
  toast("Started. This can take a few minutes.", { action: h("a.button", { href: "#/activity" }, "Follow") });
  const report = await post("/evolve", { skill: key });
  const action = report.proposal_id && h("a.button", { href: link(["proposals", report.proposal_id]) }, "View");
  const won = report.outcome === "waiting_for_approval";
  toast(
    won ? `A better description of ${name} waits for you.` : prose([report.reason, ...report.suggestions].join(" ")),
    { tone: won ? "good" : "warn", action },
  );
  refresh();
}

function headline({ skill, trend, earlier_chances: earlier }) {
  const [low, high] = skill.interval ?? [];
  const spread = skill.interval
    ? [`Likely ${percent(low)} to ${percent(high)}`, TRENDS[trend]].filter(Boolean).join(", ")
    : skill.confirmed + skill.suspected
      ? "It had no chance to fire"
      : "No evidence yet";
  return stats([
    { label: earlier ? "Trigger rate of this description" : "Trigger rate", value: percent(skill.trigger_rate), note: spread },
    {
      label: "Fired",
      value: number(skill.triggers),
      note: `Of ${counted(skill.chances, "chance")}${skill.assisted ? `; ${number(skill.assisted)} more with help` : ""}`,
    },
    {
      label: "Misses",
      value: number(skill.confirmed + skill.suspected),
      note: `${number(skill.confirmed)} confirmed, ${number(skill.suspected)} suspected`,
    },
    { label: "False triggers", value: number(skill.false_triggers), note: "Fired where it was not needed" },
  ]);
}

function causes({ causes, skill, earlier_chances: earlier }, inbox) {
  const rows = causes.map((it) =>
    h(
      "div.item",
      h("div.grow", h("div.name", cause(it.cause)), h("div.muted.small", prose(shortPath(it.remedy)))),
      h("span.number", counted(it.misses, "miss", "misses")),
    ),
  );
  const aside = skill.suspected > 0 && h("a.link", { href: inbox() }, `Triage ${number(skill.suspected)} suspected`);
  const title = earlier ? "No miss under this description" : "No miss in this period";
  const none = empty({ symbol: "check", tone: skill.chances ? "good" : "neutral", title });
  return card("Why it stayed silent", aside, rows.length ? list(rows) : none);
}

function latestMisses(misses, inbox) {
  const rows = misses.map((miss) =>
    item({
      href: inbox({ show: miss.state, prompt: miss.prompt_id }),
      title: h("span.clamp", miss.prompt),
      detail: [cause(miss.cause), " · ", when(miss.at)],
      aside: state(miss.state),
    }),
  );
  return rows.length > 0 && card("Latest misses", null, list(rows));
}

function types({ by_type: rates, skill }, inbox) {
  const row = (name, meaning, figure) =>
    h("div.item", h("div.grow", h("div", name), h("div.muted.small", meaning)), h("div.bar", figure));
  const rows = Object.entries(rates).map(([type, rate]) =>
    row(
      words(type),
      `${TYPES[type]}${rate.chances ? ` · ${number(rate.triggers)} of ${number(rate.chances)}` : ""}`,
      rateBar(asRate(rate)),
    ),
  );
  const wrong = skill.false_triggers
    ? h("a.link", { href: inbox({ show: "false_triggers" }) }, counted(skill.false_triggers, "false trigger"))
    : h("span.muted", "No false trigger");
  return card("By type of prompt", null, list([...rows, row("Negative", "Should not fire it", wrong)]));
}

function rivals({ rivals }) {
  const columns = [
    { label: "Skill", kind: "fill", cell: (it) => skillLink(it.skill) },
    { label: "Took from it", kind: "number", cell: (it) => number(it.took) },
    { label: "Lost to it", kind: "number", cell: (it) => number(it.lost) },
  ];
  return rivals.length > 0 && card("Rivals", null, table(columns, rivals));
}

function whereabouts({ report: { skill, listings }, namesakes }) {
  const seen = listings.map((it) => [
    agentTitle(it.agent),
    [
      fate(it.fate),
      it.characters > 0 && h("span.muted.small", ` · ${counted(it.characters, "character")}`),
      it.note && h("div.muted.small", prose(shortPath(it.note))),
    ],
  ]);
  const copies = Object.entries(namesakes).map(([path, key]) => [
    "Same name",
    h("a.link", { href: link(["skills", key]) }, shortPath(path)),
  ]);
  const unseen = ["Agents", !seen.length && "None finds it"];
  return card(
    "What each agent sees",
    null,
    h("div.padded", facts([...seen, unseen, ["File", shortPath(skill.path)], ...copies])),
  );
}

function versions({ versions, more_versions: more, report }) {
  const aside =
    more && h("a.link", { href: link(["proposals"], { state: "all", q: report.skill.name }) }, "All versions");
  const none = empty({
    symbol: "change",
    title: "selftune has not changed this skill",
    text: "Each proposal appears here with its diff and its evidence.",
  });
  return card(
    "Versions",
    aside,
    versions.length ? list(versions.map((it) => versionCard(it, { named: false }))) : none,
  );
}
