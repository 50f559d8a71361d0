// One long poll, held only while the tab is in view.

import { get } from "./api.js";

const CALM_MS = 400; // between updates, however busy the daemon is
const LONGEST_PAUSE_MS = 3000;
const LONGEST_RETRY_MS = 30000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const event = (target, name) => new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));

/** Calls `onBeat({ revision, jobs }, changed)`, or `onLost(problem)` when there is no answer. */
export async function stayLive(seen, onBeat, onLost) {
  let poll;
  let retry = CALM_MS;
  document.addEventListener("visibilitychange", () => poll?.abort());
  for (;;) {
    if (document.hidden) {
      await event(document, "visibilitychange");
      seen = null; // an edited skill file sends no signal, so look again on coming back
      continue;
    }
    poll = new AbortController();
    try {
      const beat = await get("/pulse", { seen }, poll.signal);
      const start = Date.now();
      await onBeat(beat, beat.revision !== seen);
      [seen, retry] = [beat.revision, CALM_MS];
      await sleep(Math.min(CALM_MS + 3 * (Date.now() - start), LONGEST_PAUSE_MS)); // a slow page asks less often
    } catch (problem) {
      if (poll.signal.aborted) continue;
      onLost(problem);
      [seen, retry] = [null, Math.min(retry * 2, LONGEST_RETRY_MS)];
      const newToken = event(window, "storage"); // another tab has followed a new link
      await (problem.code === "LOCKED" ? newToken : Promise.race([newToken, sleep(retry)]));
    }
  }
}
