import { button, card, empty, facts, pageHeader, prose, searchField, tabs } from "../../kit/components.js";
import { h, replace } from "../../kit/dom.js";
import { when, words } from "../../kit/format.js";
import { toast } from "../../kit/overlays.js";
import { here, link, refine } from "../../kit/places.js";
import { pager } from "../../kit/table.js";
import { get, post } from "../api.js";
import { cause, skillLink, windowTabs } from "../labels.js";
import { nothingMatches } from "../parts.js";
import { agentTitle, refresh, shortPath } from "../state.js";

const VIEWS = {
  suspected: [
    "Suspected",
    "Nothing to triage",
    "When a prompt looks like a skill's job and the skill stays silent, it lands here.",
  ],
  confirmed: [
    "Confirmed",
    "No confirmed miss",
    "A miss is confirmed by you, by a correction that you type, or by the judge.",
  ],
  dismissed: ["Dismissed", "Nothing was dismissed", "Prompts that turned out not to need the skill are kept here."],
  false_triggers: ["False triggers", "No false trigger", "A skill that fires where it is not needed is listed here."],
};
const BASES = { label: "Your label", correction: "Your correction", judge: "The judge", trigger: "The trigger" };

// These outlast a redraw, so that a live update never moves the selection under the user's fingers.
const ruled = new Set(); // hidden at once, before the daemon has answered
const undoable = [];
let selected = null;
let forgettings;
let paint;
let sending = Promise.resolve();

const keyOf = (miss) => `${miss.prompt_id} ${miss.skill_key}`;
const isSelected = (miss) => selected && keyOf(miss) === keyOf(selected);

addEventListener("hashchange", () => {
  ruled.clear();
  selected = null;
});

export const triage = {
  title: () => "Triage",
  load: ({ show, skill, q, page, days }) => get("/misses", { show, skill, q, page, days }),
  draw(data, query) {
    const [body, undoing] = [h("div"), h("span")];
    if (forgettings !== data.forgettings) {
      forgettings = data.forgettings;
      undoable.length = 0;
      if (!data.rows.some(isSelected)) selected = null;
    }
    const listed = new Set(data.rows.map(keyOf));
    for (const key of ruled) if (!listed.has(key)) ruled.delete(key);
    paint = () => {
      const rows = withSelected(data.rows).filter((miss) => !ruled.has(keyOf(miss)));
      const hadFocus = body.contains(document.activeElement) && document.activeElement.dataset.key;
      replace(body, rows.length ? inbox(rows, data) : card(null, null, nothing(data, query), pager(data)));
      replace(undoing, undoable.length > 0 && button("Undo", undo, { symbol: "undo", shortcut: "u" }));
      [...body.querySelectorAll("[data-key]")]
        .find((it) => it.dataset.key === hadFocus)
        ?.focus({ preventScroll: true });
    };
    paint();
    const views = tabs(
      "show",
      "Kind",
      Object.entries(VIEWS).map(([value, [label]]) => ({ value, label })),
    );
    const filter =
      query.skill &&
      h("a.button", { href: refine({ skill: null, page: null }), title: "Show every skill" }, `${query.skill}  ×`);
    return [
      pageHeader({
        title: "Triage",
        lead: "Your word outranks the judge's, and teaches the matcher.",
        actions: [undoing, windowTabs()],
      }),
      h("div.row.spread", h("div.row", views, filter), searchField("Search prompts")),
      body,
    ];
  },
};

/** Each label teaches the matcher, which may then drop the selected miss. The next key must not land on another. */
function withSelected(rows) {
  if (!selected || rows.some(isSelected)) return rows;
  const newer = rows.filter((miss) => Date.parse(miss.at) > Date.parse(selected.at));
  return [...newer, selected, ...rows.slice(newer.length)];
}

function nothing({ more, behind }, { q, show = "suspected" }) {
  if (more || behind)
    return empty({ symbol: "clock", title: "Looking for more", text: "This page updates by itself." });
  const [, title, text] = VIEWS[show];
  return q ? nothingMatches(q) : empty({ symbol: "check", tone: "good", title, text });
}

function inbox(rows, data) {
  const linked = rows.find((miss) => String(miss.prompt_id) === here().query.prompt);
  const current = (selected = rows.find(isSelected) ?? linked ?? rows[0]);
  const line = (miss) =>
    h(
      "li",
      h(
        "button.item.miss",
        { onclick: () => select(miss), "aria-current": miss === current, "data-key": keyOf(miss) },
        h(
          "span.grow",
          h("span.clip", miss.prompt),
          h("span.clip.muted.small", miss.skill, miss.cause && ` · ${cause(miss.cause)}`),
        ),
        h("span.muted.small", when(miss.at)),
      ),
    );
  const at = rows.indexOf(current);
  return h(
    "div.columns.even.inbox",
    card(null, null, h("ul.list", rows.map(line)), pager(data)),
    detail(current, rows[at - 1], rows[at + 1]),
  );
}

function detail(miss, previous, next) {
  const answer = (label, needed, shortcut, kind) =>
    button(label, () => rule(miss, needed, next ?? previous), { shortcut, kind });
  const move = (label, to, shortcut) =>
    Object.assign(
      button(label, () => select(to), { shortcut, kind: "quiet", key: shortcut }),
      { disabled: !to },
    );
  const answers = [
    miss.state !== "confirmed" && answer("Yes", true, "y", "primary"),
    miss.state !== "dismissed" && answer("No", false, "n"),
  ];
  const session = link(["sessions", miss.session_id], { prompt: miss.prompt_id });
  return h(
    "section.card.ruling",
    h(
      "div.padded.row.spread",
      h("h2", "Did it need ", skillLink(miss.skill, miss.skill_key), "?"),
      h("div.row", answers),
    ),
    h(
      "div.padded.stack",
      { "aria-live": "polite" },
      h("blockquote.quoted", { tabindex: 0, "data-key": `prompt ${keyOf(miss)}` }, miss.prompt, miss.cut && "…"),
      facts([
        ["The skill", h("span.quoted", miss.purpose)],
        [
          "Cause",
          miss.remedy && [
            cause(miss.cause),
            miss.rival && [": ", skillLink(miss.rival)],
            h("div.muted.small", prose(shortPath(miss.remedy))),
          ],
        ],
        ["Rests on", BASES[miss.evidence] ?? `The local matcher, with a score of ${miss.score.toFixed(2)}`],
        ["Type", words(miss.type)],
        ["Typed in", [h("a.link", { href: session }, agentTitle(miss.agent)), ", ", when(miss.at)]],
      ]),
    ),
    h("div.row.spread.moves", move("Previous", previous, "k"), move("Next", next, "j")),
  );
}

function select(miss) {
  selected = miss;
  paint();
  const list = document.querySelector(".miss[aria-current]");
  const ruling = document.querySelector(".ruling");
  (ruling && getComputedStyle(ruling).position !== "sticky" ? ruling : list)?.scrollIntoView({ block: "nearest" });
}

async function rule(miss, needed, following) {
  ruled.add(keyOf(miss));
  undoable.push(miss);
  miss.address = location.hash;
  select(following);
  try {
    await send(miss, needed);
  } catch (problem) {
    ruled.delete(keyOf(miss));
    undoable.splice(undoable.indexOf(miss), 1);
    select(problem.code === "PROMPT_NOT_FOUND" ? null : miss);
    throw problem;
  }
  toast(needed ? `Confirmed: it needed ${miss.skill}.` : `Dismissed: it did not need ${miss.skill}.`);
}

async function undo() {
  const miss = undoable.pop();
  paint();
  await send(miss, miss.evidence === "label" ? miss.state === "confirmed" : null);
  ruled.delete(keyOf(miss));
  if (miss.address === location.hash) select(miss);
  else location.hash = miss.address; // back to the view that lists it
  toast("Undone.");
  refresh();
}

/** In order, so that an undo cannot overtake what it undoes. */
function send(miss, needed) {
  const label = () => post("/labels", { prompt_id: miss.prompt_id, skill: miss.skill_key, needed });
  return (sending = sending.then(label, label));
}
