// Loaded only into selftune's own calls to Pi. It keeps the file tools inside the scratch folder, which holds no links.
import { resolve, sep } from "node:path";

export default function (pi) {
  // With a space before it, a prompt that looks like a command is plain text.
  pi.on("input", ({ text }) => (text.startsWith("/") ? { action: "transform", text: ` ${text}` } : undefined));

  // An exception here blocks the call too.
  pi.on("tool_call", ({ input }, ctx) => {
    // Pi gets the very path that was checked, so it has no `~`, `@` or URL left to expand.
    input.path = resolve(ctx.cwd, input.path ?? ".");
    if (!(input.path + sep).startsWith(ctx.cwd + sep)) {
      return { block: true, reason: "Only files in the working folder are available." };
    }
  });
}
