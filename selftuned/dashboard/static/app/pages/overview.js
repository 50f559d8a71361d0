import { card, command, empty, item, list, pageHeader, prose } from "../../kit/components.js";
import { h } from "../../kit/dom.js";
import { meter, stats } from "../../kit/figures.js";
import { compact, counted, number, percent, when } from "../../kit/format.js";
import { icon } from "../../kit/icons.js";
import { link } from "../../kit/places.js";
import { get } from "../api.js";
import { state } from "../labels.js";
import { loadTimeline, loopState, syncButton, timelineCard } from "../parts.js";
import { gain } from "../version.js";

const SEVERITY_TONES = { critical: "bad", warning: "warn", info: "neutral" };
const PLACES = { proposals: "#/proposals", dropped: "#/listings", left_out: "#/listings", broken: "#/listings" };

export const overview = {
  title: () => "Overview",
  load: () => Promise.all([get("/overview"), loadTimeline()]),
  draw([data, timeline]) {
    const { status } = data;
    const actions = h("a.muted", { href: "#/activity" }, loopState(status.bill));
    const header = pageHeader({ title: "Overview", lead: `Your skills over the last ${status.days} days.`, actions });
    if (status.attention.some(({ kind }) => kind === "no_history")) {
      const others = status.attention.filter(({ kind }) => kind !== "no_history");
      return [header, welcome(status), others.length > 0 && concerns({ status: { attention: others } })];
    }
    return [
      header,
      headline(data),
      h("div.columns.level", concerns(data), improvements(data.changes)),
      timelineCard(timeline),
      budget(status.bill),
    ];
  },
};

function welcome({ skills }) {
  const found = Object.values(skills).reduce((sum, count) => sum + count);
  const text = `selftune sees ${found ? `${counted(found, "skill")} and` : "no skill and"} no session yet. Once you have used an agent, this page shows where a skill stayed silent, and why.`;
  const steps = [
    {
      title: "Observe your agents from now on",
      detail: "Installs the hooks, and says what the loop may spend.",
      aside: command("selftune init"),
    },
    {
      title: "See it work first",
      detail: "A made-up history, which touches nothing of yours.",
      aside: command("selftune demo --dashboard"),
    },
  ];
  return card(
    null,
    null,
    empty({ symbol: "skill", tone: "accent", title: "Nothing has been recorded yet", text, next: syncButton() }),
    h("div.steps", list(steps.map(item))),
  );
}

function headline({ status, rate, cost }) {
  const { healthy, critical, warning, unknown } = status.skills;
  const measured = healthy + critical + warning;
  return stats([
    {
      label: "Trigger rate",
      value: percent(rate.trigger_rate),
      note: rate.chances ? `${number(rate.triggers)} of ${counted(rate.chances, "chance")}` : "No evidence yet",
    },
    {
      label: "Misses",
      value: number(status.confirmed + status.suspected),
      note: `${number(status.confirmed)} confirmed, ${number(status.suspected)} suspected`,
    },
    {
      label: "Healthy skills",
      value: measured ? `${number(healthy)} of ${number(measured)}` : "–",
      note: unknown
        ? `${number(unknown)} with too little evidence`
        : measured
          ? "All have evidence"
          : "No skill was found",
    },
    { label: "Model calls", value: number(cost.calls), note: `${compact(cost.tokens)} tokens` },
  ]);
}

function concerns({ status, more_concerns: more }) {
  const onward = icon("forward");
  const rows = status.attention.map(({ severity, kind, skill, message, command: next }) => {
    const href =
      kind === "false_triggers"
        ? link(["triage"], { show: kind, skill })
        : skill
          ? link(["skills", skill])
          : PLACES[kind];
    const symbol = kind === "proposals" ? "change" : "alert";
    return item({
      href,
      symbol,
      tone: SEVERITY_TONES[severity],
      title: message,
      aside: href ? onward.cloneNode(true) : command(next),
    });
  });
  if (status.suspected) {
    const title = `${counted(status.suspected, "suspected miss", "suspected misses")} to confirm or dismiss.`;
    rows.push(item({ href: "#/triage", symbol: "inbox", tone: "accent", title, aside: onward }));
  }
  const calm = status.behind
    ? empty({ symbol: "clock", title: "Reading your history", text: "This page updates by itself." })
    : empty({
        symbol: "check",
        tone: "good",
        title: "Nothing needs you",
        text: "Misses and proposals appear here as they come.",
      });
  return card(
    "Needs you",
    more > 0 && h("a.link", { href: "#/skills" }, `${number(more)} more`),
    rows.length ? list(rows) : calm,
  );
}

function improvements(changes) {
  const tested = (evidence) => h("div.number", h("strong.toned", gain(evidence)), h("div.muted.small", "when tested"));
  const rows = changes.map((change) => {
    const live = change.state === "deployed";
    return item({
      href: link(["proposals", change.id]),
      symbol: live ? "up" : "undo",
      tone: live ? "good" : "neutral",
      title: h(
        "span.row",
        h("span.name", change.skill),
        h("span.muted.small", when(change.ended_at ?? change.deployed_at)),
      ),
      detail: live ? (change.watch?.summary ?? change.rationale) : change.reason,
      aside: live && gain(change.evidence) && !change.watch?.final ? tested(change.evidence) : state(change.state),
    });
  });
  const none = empty({
    symbol: "up",
    title: "No change yet",
    text: "A rewrite goes live only once it wins on prompts that it never saw.",
  });
  return card(
    "What improved",
    rows.length > 0 && h("a.link", { href: "#/proposals?state=all" }, "All changes"),
    rows.length ? list(rows) : none,
  );
}

function budget(bill) {
  const { calls, daily_calls: callCap, tokens, daily_tokens: tokenCap, usage_limit_until: limited } = bill.spending;
  const cap = (label, used, most) =>
    h(
      "div.stack.tight",
      h("div.row.spread", h("span.muted.small", label), h("span", h("strong", compact(used)), ` of ${compact(most)}`)),
      h("div.row", meter(used / (most || 1), used && used >= most ? "warn" : "accent")),
    );
  const notes = [
    `Your own commands made ${counted(bill.spending.command_calls, "call")}. `,
    bill.billed_to.length > 0 && prose(`Billed to ${bill.billed_to.join("; ")}. `),
    limited && h("strong.toned.warn", "A usage limit holds the loop, and resets ", when(limited), "."),
  ];
  const caps = [cap("Unattended calls", calls, callCap), cap("Unattended tokens", tokens, tokenCap)];
  return card(
    "What it cost",
    h("span.muted", "The last 24 hours"),
    h("div.padded.costs", caps, h("p.muted.small", notes)),
  );
}
