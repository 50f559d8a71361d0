const EDITING_TOOLS = new Set(["edit", "write", "apply_patch"]);
const mentionsSkill = (call) => JSON.stringify(call).includes("SKILL.md");
// Tool hooks are told neither the workspace nor the prompt, so both are kept until the run ends.
const runs = new Map();

function tell(moment, ctx, fields) {
  return post({ moment, session: ctx.sessionId, key: ctx.sessionKey, run: ctx.runId, ...runs.get(ctx.runId), ...fields });
}

function callOf({ toolName, params: { path, file_path, command, workdir, input } }) {
  return { name: toolName, arguments: { path, file_path, command, workdir, input } };
}

export default {
  id: "selftune",
  register(api) {
    api.on("before_prompt_build", safely(async (event, ctx) => {
      const { workspaceDir: cwd, trigger, inputProvenance } = ctx;
      runs.set(ctx.runId, { cwd, trigger, origin: inputProvenance?.kind, prompt: event.currentUserMessage ?? event.prompt });
      const { toModel } = await tell("prompt", ctx);
      if (toModel) return { prependContext: toModel };
    }));

    api.on("before_tool_call", safely(async (event, ctx) => {
      const call = callOf(event);
      if (!EDITING_TOOLS.has(call.name) && !(call.name === "exec" && mentionsSkill(call))) return;
      const { block } = await tell("before_edit", ctx, { call, prompt: "" });
      if (block) return { block: true, blockReason: block };
    }));

    api.on("after_tool_call", safely(async (event, ctx) => {
      const call = callOf(event);
      if (event.error || EDITING_TOOLS.has(call.name) || !mentionsSkill(call)) return;
      await tell("after_tool", ctx, { call });
    }));

    api.on("agent_end", safely(async (_, ctx) => {
      const told = tell("stop", ctx, { prompt: "" });
      runs.delete(ctx.runId);
      await told;
    }));
  },
};
