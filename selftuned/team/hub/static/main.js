import { iconButton } from "./kit/components.js";
import { h } from "./kit/dom.js";
import { startRouter } from "./kit/router.js";
import { buildShell } from "./kit/shell.js";
import { members, skill, skills } from "./pages.js";
import { signIn, signOut } from "./session.js";

const member = await signIn();
const sections = [
  { path: "/", label: "Skills", symbol: "skill" },
  { path: "/members", label: "Members", symbol: "rivals" },
];
const footer = [h("span.muted.small.clip", member), iconButton("lock", "Sign out", signOut)];
const shell = buildShell({ name: "selftune hub", sections, footer });
const onShown = (path) => shell.markCurrent(path.startsWith("/skills") ? "/" : path);
startRouter(shell.main, { "/": skills, "/skills/:key": skill, "/members": members }, { onShown });
