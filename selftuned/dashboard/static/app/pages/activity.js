import { button, card, command, empty, item, list, notice, pageHeader, pill, prose } from "../../kit/components.js";
import { h } from "../../kit/dom.js";
import { meter, stats } from "../../kit/figures.js";
import { counted, duration, number, when, words } from "../../kit/format.js";
import { link } from "../../kit/places.js";
import { pager, table } from "../../kit/table.js";
import { get, post } from "../api.js";
import { skillLink, state } from "../labels.js";
import { loopState } from "../parts.js";
import { refresh } from "../state.js";

const TASKS = {
  sync: "Read new sessions",
  run: "Run the loop",
  watch: "Check live changes",
  backup: "Back up the database",
};
const STARTERS = { typescript: "The TypeScript selftune", user: "Started by you", schedule: "On schedule", correction: "After your correction" };

export const activity = {
  title: () => "Activity",
  load: ({ page }) => get("/activity", { page }),
  draw({ bill, timetable, runs, jobs }) {
    const toggle = bill.paused ? ["Resume", "/resume"] : ["Pause", "/pause"];
    const actions = [
      h("span.muted", loopState(bill)),
      bill.autonomy && button(toggle[0], () => post(toggle[1]).then(refresh), { key: "pause" }),
    ];
    return [
      pageHeader({ title: "Activity", lead: "What selftune is doing, and what it did while you were away.", actions }),
      !bill.autonomy &&
        notice(
          "neutral",
          prose("selftune calls no model and changes no skill by itself. `selftune init` turns the loop on."),
        ),
      h(
        "div.columns",
        runList(runs),
        h("div.stack", jobList(jobs), bill.autonomy && !bill.paused && schedule(timetable)),
      ),
    ];
  },
};

function runList(runs) {
  const rows = runs.rows.map((it) =>
    item({
      href: link(["activity", it.runId]),
      symbol: it.problems.length ? "alert" : it.deployed ? "up" : "check",
      tone: it.problems.length ? "warn" : it.deployed ? "good" : "neutral",
      title: prose(it.summary),
      detail: `${STARTERS[it.startedBy]} · ${counted(it.llmCalls, "model call")}`,
      aside: h("span.muted.small", when(it.timestamp)),
    }),
  );
  const text = "A run reads new sessions, picks the skills that need work, and checks earlier changes.";
  return card(
    "Runs",
    null,
    rows.length ? list(rows) : empty({ symbol: "clock", title: "No run yet", text, next: command("selftune run") }),
    pager(runs),
  );
}

function jobList(jobs) {
  const rows = jobs.map((job) => {
    const { id, progress, error } = job;
    const running = job.state === "running";
    const cancel = button("Cancel", () => post(`/jobs/${id}/cancel`).then(refresh), { key: `cancel ${id}` });
    return item({
      title: h(
        "span.row",
        job.kind === "orchestrate" ? "Run" : words(job.kind),
        job.state !== "done" && state(job.state),
      ),
      detail: running
        ? [progress?.message, progress?.total > 0 && h("span.row.progress", meter(progress.done / progress.total))]
        : job.state === "failed" && prose(`${error.message} ${error.suggestion}`),
      aside: running ? cancel : h("span.muted.small", when(job.started_at)),
    });
  });
  return card("Jobs", null, rows.length ? list(rows) : empty({ symbol: "check", title: "No job has run" }));
}

function schedule({ tasks }) {
  const due = ({ due_at: at }) => h("span.muted.small", new Date(at) > Date.now() ? when(at) : "when there is work");
  return (
    tasks.length > 0 &&
    card(
      "Coming up",
      null,
      list(tasks.map((task) => item({ title: TASKS[task.name] ?? words(task.name), aside: due(task) }))),
    )
  );
}

const outcome = (it) =>
  it.rolledBack
    ? pill("Rolled back", "bad")
    : it.deployed
      ? pill("Deployed", "good")
      : pill(words(it.outcome ?? it.action));
const DECISIONS = [
  { label: "Skill", kind: "names", cell: (it) => skillLink(it.skill) },
  {
    label: "Outcome",
    cell: (it) => (it.proposalId ? h("a", { href: link(["proposals", it.proposalId]) }, outcome(it)) : outcome(it)),
  },
  {
    label: "Why",
    kind: "fill",
    cell: (it) => [prose(it.reason), h("div.muted.small", prose(it.alert ?? it.evolveReason ?? ""))],
  },
];

export const run = {
  title: ({ runId }) => `Run ${runId}`,
  load: ({ id }) => get(`/runs/${encodeURIComponent(id)}`),
  draw: (report) => [
    pageHeader({
      back: { href: "#/activity", label: "Activity" },
      title: `Run ${report.runId}`,
      lead: [`${STARTERS[report.startedBy]}, `, when(report.timestamp), ". ", prose(report.summary)],
    }),
    report.problems.map((problem) => notice("warn", prose(problem))),
    stats([
      { label: "Skills", value: number(report.totalSkills), note: `${number(report.skipped)} skipped` },
      { label: "Deployed", value: number(report.deployed), note: `${number(report.watched)} watched` },
      { label: "Model calls", value: number(report.llmCalls) },
      { label: "Time", value: duration(report.elapsedMs / 1000) },
    ]),
    card(
      "Decisions",
      null,
      report.decisions.length
        ? table(DECISIONS, report.decisions)
        : empty({ symbol: "skill", title: "There was no skill to decide on" }),
    ),
  ],
};
