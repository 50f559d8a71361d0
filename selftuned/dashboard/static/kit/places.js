// Addresses such as #/skills/3?page=2. All that a page shows follows from its address, so each can be linked to.

export function here() {
  const [path, query] = location.hash.slice(1).split("?");
  return { path: path || "/", query: Object.fromEntries(new URLSearchParams(query)) };
}

export function withQuery(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== ""));
  return given.size ? `${path}?${given}` : path;
}

/** link(["skills", 3], { page: 2 }) */
export const link = (parts, query) => withQuery(`#/${parts.map(encodeURIComponent).join("/")}`, query);

/** This address with some parameters changed. Null removes one. */
export const refine = (changes) => withQuery(`#${here().path}`, { ...here().query, ...changes });
