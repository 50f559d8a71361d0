const EDITORS = ["edit", "multiedit", "write", "apply_patch", "patch"];
const READERS = ["read", "bash"];

const namesSkill = ({ filePath, command }) => `${filePath} ${command}`.includes("SKILL.md");

export const Selftune = async ({ directory, client }) => {
  const roots = new Map();
  const latest = new Map();

  // A subagent has a session of its own, and what it does belongs to the user's.
  async function rootOf(id) {
    if (!roots.has(id)) {
      const { data } = await client.session.get({ path: { id } });
      roots.set(id, data?.parentID ? await rootOf(data.parentID) : id);
    }
    return roots.get(id);
  }

  async function send(moment, id, fields) {
    const session = await rootOf(id);
    return post({ moment, session, subagent: session !== id, cwd: directory, ...fields });
  }

  function call({ tool, callID }, args, metadata) {
    const { name, filePath, patchText, command, workdir } = args ?? {};
    const state = {
      status: "completed",
      input: { name, filePath, patchText, command, workdir },
      metadata: { name: metadata?.name, dir: metadata?.dir, exit: metadata?.exit },
    };
    return { type: "tool", tool, callID, state };
  }

  const verdict = safely(async (input, { args }) => {
    if (EDITORS.includes(input.tool) || (input.tool === "bash" && namesSkill(args))) {
      return send("before_edit", input.sessionID, { call: call(input, args) });
    }
  });

  return {
    "chat.message": safely(async ({ sessionID }, { message, parts }) => {
      const { id, role, time } = message;
      // A synthetic part can hold a whole attached file.
      const said = parts.filter((part) => !part.synthetic).map(({ type, text, ignored }) => ({ type, text, ignored }));
      latest.set(sessionID, { message: { id, role, time }, parts: said });
      const { toUser, toModel } = await send("prompt", sessionID, latest.get(sessionID));
      if (toModel) {
        const hint = { id: `${parts.at(-1).id}s`, sessionID, messageID: id, type: "text" };
        parts.push({ ...hint, text: toModel, synthetic: true });
      }
      if (toUser) client.tui.showToast({ body: { message: toUser, variant: "info" } }).catch(() => {});
    }),
    "tool.execute.before": async (input, output) => {
      const answer = await verdict(input, output);
      if (answer?.block) throw new Error(answer.block);
    },
    "tool.execute.after": safely(async (input, { metadata }) => {
      const { tool, sessionID, args } = input;
      if (tool === "skill" || (READERS.includes(tool) && namesSkill(args))) {
        await send("after_tool", sessionID, { ...latest.get(sessionID), call: call(input, args, metadata) });
      }
    }),
    event: safely(async ({ event }) => {
      if (event.type !== "session.idle") return;
      latest.delete(event.properties.sessionID);
      await send("stop", event.properties.sessionID);
    }),
  };
};
