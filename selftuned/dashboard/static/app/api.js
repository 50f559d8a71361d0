// Talks to the daemon. The token is in localStorage, which belongs to this port alone; a cookie would go to every port.

import { here, refine, withQuery } from "../kit/places.js";

const UNREACHABLE = {
  code: "UNREACHABLE",
  message: "The dashboard is closed.",
  suggestion: "It closes when the daemon stops. Run `selftune dashboard` to open it again.",
};

let ticketProblem;

export const get = (path, query, signal) => send(withQuery(path, query), { signal });
export const post = (path, body = {}) => send(path, { method: "POST", body: JSON.stringify(body) });

/** Trades the link's ticket for the token, and takes it out of the address. */
export async function logIn() {
  const { ticket } = here().query;
  if (!ticket) return;
  history.replaceState(null, "", refine({ ticket: null }));
  try {
    localStorage.token = (await post("/login", { ticket })).token;
  } catch (problem) {
    ticketProblem = { ...problem, code: "LOCKED" }; // it matters only if this browser has no token yet
  }
}

/** Throws the daemon's { code, message, suggestion }. */
async function send(path, options) {
  const headers = { authorization: `Bearer ${localStorage.token}`, "content-type": "application/json" };
  let response, answer;
  try {
    response = await fetch(`api${path}`, { ...options, headers });
    answer = await response.json();
  } catch {
    throw UNREACHABLE;
  }
  if (response.ok) return answer;
  throw (response.status === 401 && ticketProblem) || answer.error || UNREACHABLE;
}
