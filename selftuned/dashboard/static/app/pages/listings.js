import { card, command, empty, notice, pageHeader, prose, searchField, tabs } from "../../kit/components.js";
import { h } from "../../kit/dom.js";
import { meter } from "../../kit/figures.js";
import { counted, number, percent } from "../../kit/format.js";
import { link, refine } from "../../kit/places.js";
import { pager, table } from "../../kit/table.js";
import { get } from "../api.js";
import { cause, fate } from "../labels.js";
import { nothingMatches } from "../parts.js";
import { agentTitle, shortPath } from "../state.js";

export const listings = {
  title: () => "Listings",
  load: ({ agent, project, fate, q, page }) => get("/listings", { agent, project, fate, q, page }),
  draw(data, { q }) {
    const header = pageHeader({
      title: "Listings",
      lead: "An agent shows its model a list of your skills, and cuts it to fit a budget.",
    });
    if (!data.agent) {
      const text = "selftune observes Claude Code, Codex, OpenCode, Pi, Cline and OpenClaw. Install one, then check:";
      return [
        header,
        card(
          null,
          null,
          empty({ symbol: "budget", title: "No agent was found", text, next: command("selftune doctor") }),
        ),
      ];
    }
    const none = q ? nothingMatches(q) : empty({ symbol: "skill", title: `${agentTitle(data.agent)} finds no skill` });
    const { fates } = data.agents.find((it) => it.agent === data.agent);
    const views = Object.entries(fates).map(([value, count]) => ({ value, label: cause(value), count }));
    return [
      header,
      h(
        "nav.budgets",
        { "aria-label": "Agents" },
        data.agents.map((it) => budget(it, it.agent === data.agent)),
      ),
      data.troubles.length > 0 &&
        h(
          "div.stack.tight",
          data.troubles.map((it) => trouble(it, fates[it.fate] - 1)),
        ),
      h(
        "div.row.spread",
        h("div.row", tabs("fate", "What the model sees", [{ value: "", label: "All" }, ...views]), projects(data)),
        searchField("Filter skills"),
      ),
      card(null, null, data.rows.length ? entries(data) : none, pager(data)),
    ];
  },
};

function budget({ agent, characters, budget, fates, short }, current) {
  const skills = Object.values(fates).reduce((sum, count) => sum + count, 0);
  return h(
    "a.card.padded.stack.tight",
    { href: link(["listings"], { agent }), "aria-current": current },
    h(
      "div.row.spread",
      h("h2", agentTitle(agent)),
      short ? h("strong.toned.bad", "Full") : h("span.muted", budget ? percent(characters / budget) : "No limit"),
    ),
    h("div.row", meter(short ? 1 : budget ? characters / budget : 0, short ? "bad" : "accent")),
    h(
      "div.muted.small",
      `${counted(skills, "skill")} · ${number(characters)}${budget ? ` of ${number(budget)}` : ""} characters`,
    ),
  );
}

function trouble({ skill, note }, others) {
  return notice("warn", h("strong", skill, others > 0 && ` and ${number(others)} more`, ". "), prose(shortPath(note)));
}

function projects({ projects, project }) {
  const options = projects.map((path, at) =>
    h("option", { value: at, selected: at === project }, path ? `in ${shortPath(path)}` : "everywhere"),
  );
  const onchange = ({ target }) => location.assign(refine({ project: target.value, page: null }));
  return (
    projects.length > 1 && h("select.field", { onchange, "aria-label": "Project", "data-key": "project" }, options)
  );
}

function entries({ rows, longest }) {
  const columns = [
    { label: "Skill", kind: "fill", cell: (row) => h("span.name.clip", row.skill) },
    { label: "The model sees", cell: (row) => fate(row.fate) },
    {
      label: "Characters",
      kind: "bar.wide-only",
      cell: (row) =>
        h("span.rate", h("span.number", number(row.characters)), meter(row.characters / (longest || 1), "neutral")),
    },
  ];
  return table(columns, rows, { href: (row) => link(["skills", row.skill_key]) });
}
