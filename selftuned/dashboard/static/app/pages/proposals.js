import { card, empty, item, list, pageHeader, prose, searchField, tabs } from "../../kit/components.js";
import { h } from "../../kit/dom.js";
import { when, words } from "../../kit/format.js";
import { pager } from "../../kit/table.js";
import { get } from "../api.js";
import { nothingMatches } from "../parts.js";
import { shortPath } from "../state.js";
import { versionCard } from "../version.js";

const VIEWS = {
  waiting: [
    "Waiting",
    "Nothing waits for you",
    "A change waits here if it touches a skill's body, or a skill that git or a plugin manager owns.",
  ],
  deployed: ["Live", "No change is live", "Open a skill that has misses, and choose Improve."],
  rolled_back: [
    "Rolled back",
    "Nothing was rolled back",
    "selftune watches each deploy, and undoes one that does harm.",
  ],
  rejected: ["Rejected", "Nothing was rejected", "Rewrites that you or the gate turned down are kept here."],
  all: ["All", "No proposal yet", "Open a skill that has misses, and choose Improve."],
};
const EVENTS = { created: ["change"], deployed: ["up", "good"], rolled_back: ["undo", "bad"], rejected: ["cross"] };

export const proposals = {
  title: () => "Proposals",
  load: ({ state, q, page }) => get("/proposals", { state, q, page }),
  draw(data, { q, state = "waiting" }) {
    const views = Object.entries(VIEWS).map(([value, [label]]) => ({ value, label, count: data.counts[value] }));
    const [, title, text] = VIEWS[state];
    const none = q ? nothingMatches(q) : empty({ symbol: "change", title, text });
    const pages = pager(data);
    return [
      pageHeader({ title: "Proposals", lead: "Changes to your skills, each with its evidence." }),
      h("div.row.spread", tabs("state", "State", views), searchField("Filter by skill")),
      data.rows.length ? data.rows.map((version) => card(null, null, versionCard(version))) : card(null, null, none),
      pages && card(null, null, pages),
    ];
  },
};

export const proposal = {
  title: ({ version }) => `A change to ${version.skill}`,
  load: ({ id }) => get("/proposal", { proposal_id: id }),
  draw({ version, events }) {
    const rows = events.map(({ action, details, timestamp, unattended }) => {
      const [symbol, tone] = EVENTS[action] ?? ["clock"];
      const title = [words(action), unattended && h("span.muted", " by the loop")];
      return item({
        symbol,
        tone,
        title,
        detail: details && prose(details),
        aside: h("span.muted.small", when(timestamp)),
      });
    });
    const back = { href: "#/proposals?state=all", label: "Proposals" };
    return [
      pageHeader({ back, title: `A change to ${version.skill}`, lead: shortPath(version.skill_path) }),
      card(null, null, versionCard(version)),
      card("History", h("code", version.id), list(rows)),
    ];
  },
};
