// One change to a skill: its text, its evidence, and what can be done with it.

import { button, disclosure, notice, prose } from "../kit/components.js";
import { rewording, unifiedDiff } from "../kit/diff.js";
import { h } from "../kit/dom.js";
import { number, percent, when, words } from "../kit/format.js";
import { confirm, toast } from "../kit/overlays.js";
import { link } from "../kit/places.js";
import { post } from "./api.js";
import { skillLink, state } from "./labels.js";
import { refresh } from "./state.js";

const VERDICT_TONES = { stable: "good", regressed: "bad", not_enough_data: "neutral" };

export const gain = ({ before, after }) => before != null && after != null && `${percent(before)} → ${percent(after)}`;

export function versionCard(version, { named = true } = {}) {
  const { id, kind, origin, diff } = version;
  const by = origin === "user" ? "you" : origin;
  const facts = h(
    "a.muted.small",
    { href: link(["proposals", id]) },
    `${words(kind)}, by ${by}, `,
    when(version.created_at),
  );
  const title = h("div.row", named && skillLink(version.skill, version.skill_key), state(version.state), facts);
  const reworded = version.rewording.length > 0;
  return h(
    "article.padded.stack.tight",
    h("div.row.spread", title, h("div.row", actions(version))),
    version.rationale && h("p.muted.quoted", version.rationale),
    reworded && rewording(version.rewording),
    (kind !== "description" || !reworded) && unifiedDiff(diff),
    proof(version.evidence),
    standing(version),
    kind === "description" && reworded && disclosure(`diff ${id}`, "The exact diff", unifiedDiff(diff)),
  );
}

function proof(evidence) {
  if (!gain(evidence)) return null;
  const figure = (label, value, note) =>
    h("div", h("dt.muted.small", label), h("dd", value, note && h("span.muted.small", note)));
  const tally = (label, { before, after, total }) => figure(label, h("strong", `${before} → ${after}`), ` of ${total}`);
  const { by_type: types = {}, real_failures: real, synthetic_prompts: synthetic, confidence } = evidence;
  const tone = evidence.after > evidence.before ? "good" : "neutral";
  return h(
    "dl.proof",
    figure(
      "Right on unseen prompts",
      h(`strong.toned.${tone}`, gain(evidence)),
      synthetic ? ` ${number(synthetic)} synthetic` : null,
    ),
    real && tally("Real failures", real),
    Object.entries(types).map(([type, counts]) => tally(words(type), counts)),
    confidence != null && figure("Confidence", h("strong", confidence > 0.99 ? ">99%" : percent(confidence))),
  );
}

function standing({ state, needs_approval: why, reason, watch, ended_at: end }) {
  if (state === "waiting") return why && notice("accent", prose(why));
  if (state !== "deployed") return notice("neutral", h("strong", `${words(state)} `, when(end), ". "), prose(reason));
  return (
    watch &&
    notice(
      VERDICT_TONES[watch.verdict],
      h("strong", watch.final ? "In real use. " : "Still watching. "),
      prose(watch.summary),
    )
  );
}

function actions(version) {
  const offer = (label, action, kind) =>
    button(label, () => action(version).finally(refresh), { kind, key: `${label} ${version.id}` });
  if (version.state === "waiting") return [offer("Reject", reject), offer("Approve", approve, "primary")];
  return version.state === "deployed" && version.skill_key && offer("Roll back", rollBack);
}

async function approve({ id, skill }) {
  await post("/proposals/approve", { proposal_id: id });
  const action = h("a.button", { href: link(["proposals", id]) }, "View");
  toast(`The change to ${skill} is live.`, { action });
}

async function reject({ id, skill }) {
  const extra = h("input.field", { maxlength: 2000, placeholder: "Why? (optional)", "aria-label": "Reason" });
  const text = "The skill stays as it is. Later rewrites take your reason into account.";
  if (!(await confirm({ title: `Reject this change to ${skill}?`, text, verb: "Reject", extra }))) return;
  await post("/proposals/reject", { proposal_id: id, reason: extra.value });
  toast("Rejected.");
}

async function rollBack({ id, skill }) {
  const text =
    "The earlier text comes back, which also undoes any later deploy that overwrote this one. Your own edits stay.";
  if (!(await confirm({ title: `Roll back ${skill}?`, text, verb: "Roll back", kind: "danger" }))) return;
  const { rolledBack, reason } = await post("/rollback", { proposal_id: id });
  toast(rolledBack ? `${skill} has its earlier text again.` : reason, { tone: rolledBack ? "good" : "warn" });
}
