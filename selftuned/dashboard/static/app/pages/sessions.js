import { card, empty, list, pageHeader, pill, searchField } from "../../kit/components.js";
import { h } from "../../kit/dom.js";
import { stats } from "../../kit/figures.js";
import { compact, counted, duration, number, when } from "../../kit/format.js";
import { link } from "../../kit/places.js";
import { pager, table } from "../../kit/table.js";
import { get } from "../api.js";
import { nothingMatches, syncButton } from "../parts.js";
import { agentTitle, shortPath } from "../state.js";

const SKILLS_SHOWN = 2;
const MODES = { model: "fired", user: "typed", read: "read" };

const place = (row) =>
  [agentTitle(row.agent), row.cwd.split("/").pop(), counted(row.prompts, "prompt")].filter(Boolean).join(" · ");
const fired = ({ skills }) =>
  h(
    "span.pills",
    skills.slice(0, SKILLS_SHOWN).map((name) => pill(name)),
    skills.length > SKILLS_SHOWN && pill(`+${skills.length - SKILLS_SHOWN}`),
  );
const COLUMNS = [
  {
    label: "Session",
    kind: "fill",
    cell: (row) => [h("span.clip", row.prompt || "No prompt"), h("span.clip.muted.small", place(row))],
  },
  { label: "Skills used", kind: "wide-only", cell: fired },
  {
    label: "Misses",
    kind: "number",
    cell: (row) => (row.misses ? pill(number(row.misses), "warn") : h("span.muted", "–")),
  },
  { label: "Last active", kind: "number.muted", cell: (row) => when(row.ended_at) },
];

export const sessions = {
  title: () => "Sessions",
  load: ({ q, page }) => get("/sessions", { q, page }),
  draw(data, { q }) {
    const lead = q
      ? `Searching your latest ${number(data.searched)} prompts.`
      : "What you asked your agents, newest first.";
    const text = "Use one of your agents, and the session appears here.";
    const none = q ? nothingMatches(q) : empty({ symbol: "chat", title: "No session yet", text, next: syncButton() });
    const href = (row) => link(["sessions", row.session_id]);
    return [
      pageHeader({ title: "Sessions", lead, actions: searchField("Search prompts") }),
      card(null, null, data.rows.length ? table(COLUMNS, data.rows, { href }) : none, pager(data)),
    ];
  },
};

export const session = {
  title: () => "Session",
  load: ({ id, page, prompt }) => get("/session", { id, page, prompt }),
  draw(data, { prompt }) {
    const { agent, cwd, started_at: start, ended_at: end, ...sums } = data.session;
    const rows = data.rows.map((it) => exchange(it, String(it.id) === prompt));
    return [
      pageHeader({
        back: { href: "#/sessions", label: "Sessions" },
        title: `A session in ${agentTitle(agent)}`,
        lead: [cwd && `${shortPath(cwd)} · `, when(start)],
      }),
      stats([
        { label: "Prompts", value: number(data.prompts) },
        { label: "Length", value: duration((new Date(end) - new Date(start)) / 1000) },
        {
          label: "Tool calls",
          value: number(sums.tool_calls),
          note: sums.errors ? `${number(sums.errors)} failed` : null,
        },
        { label: "Tokens", value: compact(sums.input_tokens + sums.output_tokens) },
      ]),
      card(
        "Prompts",
        h("code", sums.session_id),
        rows.length ? list(rows) : empty({ symbol: "chat", title: "No prompt was recorded" }),
        pager(data),
      ),
    ];
  },
};

function exchange({ id, at, text, cut, fired, missed }, linked) {
  const marks = [
    fired.map(({ skill, mode }) => h("a", { href: link(["skills", skill]) }, pill(`${skill} ${MODES[mode]}`, "good"))),
    missed.map(({ skill, state }) =>
      h(
        "a",
        { href: link(["triage"], { skill, show: state, prompt: id }) },
        pill(`${skill}: ${state} miss`, state === "confirmed" ? "bad" : "warn"),
      ),
    ),
  ].flat();
  const time = new Date(at).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" });
  const said = h("div.grow.stack.tight", h("p.quoted", text, cut && "…"), marks.length > 0 && h("div.row", marks));
  return h(
    "div.item.exchange",
    { "aria-current": linked, "data-landing": linked },
    h("time.muted.small.number", { datetime: at }, time),
    said,
  );
}
