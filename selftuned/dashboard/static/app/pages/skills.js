import { card, command, empty, pageHeader, searchField, tabs } from "../../kit/components.js";
import { h } from "../../kit/dom.js";
import { rateBar } from "../../kit/figures.js";
import { number, words } from "../../kit/format.js";
import { link } from "../../kit/places.js";
import { pager, table } from "../../kit/table.js";
import { get } from "../api.js";
import { asRate, HEALTH_TONES, health, windowTabs } from "../labels.js";
import { nothingMatches } from "../parts.js";

const count = (label, field) => ({
  label,
  sort: field,
  kind: "number.wide-only",
  cell: (row) => (row[field] ? number(row[field]) : h("span.muted", "–")),
});
const about = (row) => [h("span.name.clip", row.name, row.is_draft && " (draft)"), h("span.muted.small.clip", row.description || "No description")];
const COLUMNS = [
  { label: "Skill", sort: "name", ascending: true, kind: "fill", cell: about },
  { label: "Status", sort: "status", kind: "wide-only", cell: (row) => health(row.status) },
  {
    label: "Trigger rate",
    sort: "rate",
    ascending: true,
    kind: "bar",
    cell: (row) => rateBar(asRate(row), HEALTH_TONES[row.status]),
  },
  count("Fired", "triggers"),
  count("Confirmed", "confirmed"),
  count("Suspected", "suspected"),
];

export const skills = {
  title: () => "Skills",
  load: ({ q, page, status, sort, days }) => get("/skills", { q, page, status, sort, days }),
  draw(data, { q, days }) {
    const lead = "How often each one fires when a prompt needs it.";
    if (!data.total) {
      const text =
        "selftune looks wherever your agents do, such as `~/.claude/skills`. If you have some, this says why they are not seen.";
      return [
        pageHeader({ title: "Skills", lead }),
        card(
          null,
          null,
          empty({ symbol: "skill", title: "No skill was found", text, next: command("selftune doctor") }),
        ),
      ];
    }
    const statuses = ["critical", "warning", "healthy", "unknown"].map((value) => ({
      value,
      label: words(value),
      count: data.counts[value] ?? 0,
    }));
    const href = (row) => link(["skills", row.key], { days });
    return [
      pageHeader({ title: "Skills", lead, actions: windowTabs() }),
      h(
        "div.row.spread",
        tabs("status", "Status", [{ value: "", label: "All" }, ...statuses]),
        searchField("Filter skills"),
      ),
      card(
        null,
        null,
        data.rows.length ? table(COLUMNS, data.rows, { href, sorted: "status" }) : nothingMatches(q),
        pager(data),
      ),
    ];
  },
};
