import { card, empty, pageHeader } from "../../kit/components.js";
import { h } from "../../kit/dom.js";
import { number } from "../../kit/format.js";
import { pager, table } from "../../kit/table.js";
import { get } from "../api.js";
import { skillLink, windowTabs } from "../labels.js";

const COLUMNS = [
  { label: "Was needed", kind: "names", cell: (row) => skillLink(row.skill, row.skill_key) },
  { label: "Fired instead", kind: "names", cell: (row) => skillLink(row.rival, row.rival_key) },
  { label: "Prompts", kind: "number", cell: (row) => number(row.prompts) },
  { label: "The latest", kind: "fill.wide-only", cell: (row) => h("span.clip.muted", row.latest) },
];

export const rivals = {
  title: () => "Rivals",
  load: ({ page, days }) => get("/rivals", { page, days }),
  draw(data) {
    const text = "When one skill fires on a prompt that needed another, the pair is listed here.";
    const none = empty({ symbol: "rivals", title: "No skill has taken another's prompt", text });
    return [
      pageHeader({ title: "Rivals", lead: "Skills that compete for the same prompts. Improving the one that lost sets them apart.", actions: windowTabs() }),
      card(null, null, data.rows.length ? table(COLUMNS, data.rows) : none, pager(data)),
    ];
  },
};
