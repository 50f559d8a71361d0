// Puts the dashboard together.

import { card, command, dot, empty, iconButton } from "../kit/components.js";
import { h, replace } from "../kit/dom.js";
import { compact } from "../kit/format.js";
import { icon } from "../kit/icons.js";
import { here } from "../kit/places.js";
import { failure, startRouter } from "../kit/router.js";
import { buildShell } from "../kit/shell.js";
import { get, logIn } from "./api.js";
import { listenForKeys, showKeys } from "./keys.js";
import { stayLive } from "./live.js";
import { activity, run } from "./pages/activity.js";
import { listings } from "./pages/listings.js";
import { overview } from "./pages/overview.js";
import { proposal, proposals } from "./pages/proposals.js";
import { rivals } from "./pages/rivals.js";
import { session, sessions } from "./pages/sessions.js";
import { skill } from "./pages/skill.js";
import { skills } from "./pages/skills.js";
import { triage } from "./pages/triage.js";
import { workflows } from "./pages/workflows.js";
import { openSearch } from "./search.js";
import { SECTIONS } from "./sections.js";
import { frame } from "./state.js";

const PAGES = {
  "/": overview,
  "/triage": triage,
  "/proposals": proposals,
  "/proposals/:id": proposal,
  "/skills": skills,
  "/skills/:key": skill,
  "/sessions": sessions,
  "/sessions/:id": session,
  "/workflows": workflows,
  "/rivals": rivals,
  "/listings": listings,
  "/activity": activity,
  "/activity/:id": run,
};
const RESIZE_PAUSE_MS = 200;

const presence = h("a.muted.small", { href: "#/activity" });
const shell = buildShell({
  sections: SECTIONS,
  search: h(
    "button.button.search",
    { onclick: openSearch, "aria-label": "Search" },
    icon("search"),
    h("span.wide-only", "Search"),
    h("kbd", "/"),
  ),
  footer: [presence, h("span.wide-only", iconButton("help", "Keyboard shortcuts", showKeys))],
});

function explain(problem, retry) {
  if (problem.code !== "LOCKED") return failure(problem, retry);
  const next = command("selftune dashboard");
  return card(
    null,
    null,
    empty({ symbol: "lock", tone: "accent", title: problem.message, text: problem.suggestion, next }),
  );
}

async function loadFrame() {
  Object.assign(frame, await get("/frame").catch(() => ({ misses: 0, proposals: 0 }))); // the page shows the failure
  shell.setCount("/triage", frame.misses && compact(frame.misses));
  shell.setCount("/proposals", frame.proposals && compact(frame.proposals));
}

function showPresence(jobs) {
  const doing = jobs.length ? "Working" : frame.behind && "Catching up";
  replace(presence, doing ? dot(`${doing}…`, "accent") : dot("Live", "good"));
  presence.title = jobs[0]?.progress?.message ?? "This page updates by itself.";
}

addEventListener("hashchange", () => here().query.ticket && location.reload());
await logIn();
const [first] = await Promise.all([get("/pulse").catch(() => null), loadFrame()]);
if (first) showPresence(first.jobs);

const show = startRouter(shell.main, PAGES, { explain, onShown: shell.markCurrent });
const update = () => Promise.all([loadFrame(), show()]);
let resizing;
addEventListener("stale", update);
addEventListener("resize", () => {
  clearTimeout(resizing);
  if (document.querySelector(".chart")) resizing = setTimeout(show, RESIZE_PAUSE_MS);
});
listenForKeys();
stayLive(
  first?.revision,
  async ({ jobs }, changed) => {
    if (changed) await update();
    else if (here().path === "/activity") await show(); // for the progress of its jobs
    showPresence(jobs);
  },
  (problem) => {
    replace(presence, dot(problem.code === "LOCKED" ? "Locked" : "Offline", "bad"));
    presence.title = problem.message;
    show();
  },
);
