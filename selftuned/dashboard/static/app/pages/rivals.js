import { card, empty, item, list, pageHeader, pill, searchField } from "../../kit/components.js";
import { h } from "../../kit/dom.js";
import { counted } from "../../kit/format.js";
import { pager } from "../../kit/table.js";
import { get } from "../api.js";
import { skillLink } from "../labels.js";
import { nothingMatches } from "../parts.js";

export const rivals = {
  title: () => "Rivals",
  load: ({ q, page }) => get("/rivals", { q, page }),
  draw(data, { q }) {
    const lead = `Skills that compete for the same prompts, or go badly together${data.sessions ? `, in your latest ${counted(data.sessions, "session")}` : ""}.`;
    const text = "When one skill keeps firing on prompts that fit another, the pair is listed here with the prompts.";
    const none = q
      ? nothingMatches(q)
      : empty({ symbol: "rivals", title: "No two skills get in each other's way", text });
    const pages = pager(data);
    return [
      pageHeader({ title: "Rivals", lead, actions: searchField("Filter by skill") }),
      data.rows.length ? data.rows.map(rivalry) : card(null, null, none),
      pages && card(null, null, pages),
    ];
  },
};

function rivalry(pair) {
  const title = [skillLink(pair.skill_a), h("span.muted", " and "), skillLink(pair.skill_b)];
  const marks = h(
    "div.row",
    pair.competes && pill(counted(pair.contested_prompts, "contested prompt"), "warn"),
    pair.conflict_detected && pill("More errors together", "bad"),
  );
  const evidence = pair.evidence.map(({ prompt, note }) => item({ title: h("span.clamp", prompt), detail: note }));
  return card(title, marks, pair.conflict_reason && h("p.padded.muted", pair.conflict_reason), list(evidence));
}
