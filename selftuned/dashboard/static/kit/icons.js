// Line icons on a 16-unit grid.

import { svg } from "./dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";
const PATHS = {
  alert: `${RING}M8 5v3.5M8 11v.01`,
  back: "M10 3.5L5.5 8l4.5 4.5",
  budget: "M2.5 4h11M2.5 8h8M2.5 12h4.5",
  change: "M3 1.75h7l3 3v9.5h-10zM8 4.75v4M6 6.75h4M6 11.25h4",
  chat: "M2.5 3h11v8h-6l-3 2.5v-2.5h-2z",
  check: "M3 8.5l3.5 3.5l6.5-7.5",
  clock: `${RING}M8 4.75v3.5l2.25 1.25`,
  copy: "M5.5 5.5h8v8h-8zM2.5 10.5v-8h8",
  cross: "M4 4l8 8M12 4l-8 8",
  flow: "M2 2.5h4.5v4.5h-4.5zM9.5 9h4.5v4.5h-4.5zM4.25 7v4.25h5.25",
  forward: "M6 3.5l4.5 4.5l-4.5 4.5",
  help: `${RING}M6.25 6.5a1.75 1.75 0 1 1 1.75 1.75v.75M8 11.25v.01`,
  home: "M2.5 7l5.5-4.5l5.5 4.5v6.5h-11z",
  inbox: "M2 9l2-6h8l2 6v4h-12zM2 9h3.5l1 1.5h3l1-1.5h3.5",
  lock: "M3.5 7h9v6.5h-9zM5.5 7v-2a2.5 2.5 0 0 1 5 0v2",
  rivals: "M6 4a4 4 0 1 0 0 8a4 4 0 0 0 0-8M10 4a4 4 0 1 0 0 8a4 4 0 0 0 0-8",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.5 10.5l3 3",
  skill: "M9 1.5l-5.5 7.5h4l-.5 5.5l5.5-7.5h-4z",
  theme: "M13.5 9.5a5.75 5.75 0 1 1-7-7a5 5 0 0 0 7 7",
  undo: "M5.5 3l-3 3l3 3M2.5 6h7.5a3.5 3.5 0 0 1 0 7h-3",
  up: "M8 13v-10M4 7l4-4l4 4",
};

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
}
