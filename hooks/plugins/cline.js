const EDITORS = ["editor", "apply_patch"];
const READERS = ["read_files", "run_commands"];

const namesSkill = (input) => JSON.stringify(input).includes("SKILL.md");

// Cline loads a copy of the plugin for each session.
let session;
let cwd;

async function send(moment, snapshot, fields) {
  return session ? post({ moment, session, cwd, subagent: Boolean(snapshot.parentAgentId), ...fields }) : {};
}

// Tool results, reminders and hints are user messages too, but only a prompt is wrapped in this tag.
function said({ messages }) {
  const wrapped = (block) => block.text?.startsWith("<user_input");
  const message = messages.findLast(({ role, content }) => role === "user" && content.some(wrapped));
  return message && { id: message.id, text: message.content.find(wrapped).text };
}

export default {
  name: "selftune",
  manifest: { capabilities: ["hooks"] },
  setup: safely((api, context) => {
    session = context.session?.sessionId;
    cwd = context.cwd ?? process.cwd();
  }),
  hooks: {
    beforeRun: safely(async ({ snapshot }) => {
      const { toModel } = await send("prompt", snapshot, { said: said(snapshot) });
      if (toModel) return { appendContext: toModel };
    }),
    beforeTool: safely(async ({ snapshot, toolCall: { toolCallId: id, toolName: name }, input }) => {
      if (!(EDITORS.includes(name) || (name === "run_commands" && namesSkill(input)))) return;
      const call = { id, name, input: name === "editor" ? { path: input.path } : input };
      const { block } = await send("before_edit", snapshot, { call });
      if (block) return { skip: true, reason: block };
    }),
    afterTool: safely(async ({ snapshot, toolCall: { toolCallId: id, toolName: name, input }, result }) => {
      const reads = READERS.includes(name) && namesSkill(input);
      if (result.isError || !(reads || name === "skills")) return;
      const outcome = reads
        ? { failed: [result.output].flat().filter((part) => part.success === false).map((part) => part.query) }
        : { heading: result.output.split("\n", 1)[0] };
      await send("after_tool", snapshot, { said: said(snapshot), call: { id, name, input }, ...outcome });
    }),
    afterRun: safely(async ({ snapshot }) => {
      await send("stop", snapshot);
    }),
  },
};
