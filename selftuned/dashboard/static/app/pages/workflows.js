import { card, empty, pageHeader, prose, searchField } from "../../kit/components.js";
import { h } from "../../kit/dom.js";
import { counted, number, percent, when } from "../../kit/format.js";
import { link } from "../../kit/places.js";
import { pager, table } from "../../kit/table.js";
import { get } from "../api.js";
import { skillLink } from "../labels.js";
import { nothingMatches } from "../parts.js";

const chain = (row) => [
  h(
    "div",
    row.skills.map((name, at) => [at > 0 && h("span.muted", " → "), skillLink(name)]),
  ),
  h("span.clip.muted.small", row.representative_query),
];
const synergy = ({ synergy_score: score }) =>
  score == null
    ? "–"
    : score.toLocaleString("en", { signDisplay: "exceptZero", minimumFractionDigits: 2, maximumFractionDigits: 2 });
const COLUMNS = [
  { label: "Chain", kind: "fill", cell: chain },
  { label: "Sessions", kind: "number", cell: (row) => number(row.occurrence_count) },
  { label: "In this order", kind: "number.wide-only", cell: (row) => percent(row.sequence_consistency) },
  { label: "Completed", kind: "number.wide-only", cell: (row) => percent(row.completion_rate) },
  { label: "Synergy", kind: "number", cell: synergy },
  {
    label: "Last seen",
    kind: "number.wide-only",
    cell: (row) => h("a.link", { href: link(["sessions", row.session_ids[0]]) }, when(row.last_seen)),
  },
];

export const workflows = {
  title: () => "Workflows",
  load: ({ q, page }) => get("/workflows", { q, page }),
  draw(data, { q }) {
    const lead = `Chains of skills that recur${data.sessions ? ` in your latest ${counted(data.sessions, "session")}` : ""}.`;
    const text = "A chain is listed once three sessions have used the same skills in the same order.";
    const none = q ? nothingMatches(q) : empty({ symbol: "flow", title: "No workflow yet", text });
    const key =
      "Synergy is above zero if the chain's sessions have fewer errors than its skills' do alone. `selftune workflows save` writes a chain into its first skill.";
    return [
      pageHeader({ title: "Workflows", lead, actions: searchField("Filter by skill") }),
      card(null, null, data.rows.length ? table(COLUMNS, data.rows) : none, pager(data)),
      data.rows.length > 0 && h("p.muted.small", prose(key)),
    ];
  },
};
