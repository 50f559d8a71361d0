// The sidebar. `key`, typed after "g", goes there.

export const SECTIONS = [
  { path: "/", label: "Overview", symbol: "home", key: "o" },
  { path: "/triage", label: "Triage", symbol: "inbox", key: "t" },
  { path: "/proposals", label: "Proposals", symbol: "change", key: "p" },
  { path: "/skills", label: "Skills", symbol: "skill", key: "s" },
  { path: "/sessions", label: "Sessions", symbol: "chat", key: "e" },
  { path: "/workflows", label: "Workflows", symbol: "flow", key: "w" },
  { path: "/rivals", label: "Rivals", symbol: "rivals", key: "r" },
  { path: "/listings", label: "Listings", symbol: "budget", key: "l" },
  { path: "/activity", label: "Activity", symbol: "clock", key: "a" },
];
