// The member's token, which this tab keeps until it closes, and the calls that need it.

import { notice } from "./kit/components.js";
import { h, replace } from "./kit/dom.js";
import { withQuery } from "./kit/places.js";

const TOKEN = /sthub_[0-9a-f]+/;
const UNREACHABLE = { code: "UNREACHABLE", message: "The hub does not answer.", suggestion: "Try again in a moment." };

/** Throws the hub's { code, message, suggestion }. */
export async function get(path, query, token = sessionStorage.token) {
  let response, answer;
  try {
    response = await fetch(withQuery(`api${path}`, query), { headers: { authorization: `Bearer ${token}` } });
    answer = await response.json();
  } catch {
    throw UNREACHABLE;
  }
  if (response.ok) return answer;
  if (response.status === 401 && token === sessionStorage.token) signOut();
  throw answer.error ?? UNREACHABLE;
}

export function signOut() {
  sessionStorage.clear();
  location.reload();
}

/** Resolves to the member's name, after asking for a token if this tab has none. */
export function signIn() {
  if (sessionStorage.token) return sessionStorage.member;
  return new Promise((resolve) => {
    const field = h("input.field", { id: "token", type: "password", autocomplete: "current-password", required: true });
    const trouble = h("div", { role: "alert", hidden: true });
    async function onsubmit(event) {
      event.preventDefault();
      const token = field.value.match(TOKEN)?.[0] ?? "";
      try {
        const { member } = await get("/me", {}, token);
        Object.assign(sessionStorage, { token, member });
        page.remove();
        resolve(member);
      } catch (problem) {
        trouble.hidden = false;
        replace(trouble, notice("bad", `${problem.message} ${problem.suggestion}`));
      }
    }
    const form = h(
      "form.card.sign-in.stack",
      { onsubmit },
      h("h1.brand", h("img", { src: "kit/logo.svg", alt: "" }), "selftune hub"),
      h("p.muted", "See how your team's skills fire. Sign in with the token that you upload with."),
      h("div.stack.tight", h("label.name", { for: "token" }, "Token"), field, trouble),
      h("button.button.primary", { type: "submit" }, "Sign in"),
    );
    const page = h("main", form);
    document.body.append(page);
    field.focus();
  });
}
