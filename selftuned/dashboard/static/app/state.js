// What the pages share: the daemon's names for things, and the way to ask for a redraw.

export const frame = { agents: {}, home: "" };

export const refresh = () => dispatchEvent(new Event("stale"));
export const agentTitle = (name) => frame.agents[name] ?? name;
export const shortPath = (path) => (frame.home && path.startsWith(`${frame.home}/`) ? `~${path.slice(frame.home.length)}` : path);
