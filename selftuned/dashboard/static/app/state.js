// What the pages share: the daemon's names for things, and the way to ask for a redraw.

export const frame = { agents: {}, home: "" };

export const refresh = () => dispatchEvent(new Event("stale"));
export const agentTitle = (name) => frame.agents[name] ?? name;

/** A path, or a sentence that holds one, with ~ for the home folder. */
export const shortPath = (text) => (frame.home ? ` ${text}`.replaceAll(` ${frame.home}/`, " ~/").slice(1) : text);
