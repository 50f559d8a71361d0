const EDITING_TOOLS = new Set(["edit", "write"]);
const mentionsSkill = (call) => JSON.stringify(call).includes("SKILL.md");

export default function (pi) {
  let request = {};

  async function tell(moment, ctx, fields) {
    const sessions = ctx.sessionManager;
    const origin = { session: sessions.getSessionId(), file: sessions.getSessionFile(), cwd: ctx.cwd };
    const answer = await post({ moment, ...origin, ...fields });
    if (answer.toUser && ctx.hasUI) ctx.ui.notify(answer.toUser, "info");
    return answer;
  }

  function callOf({ toolName, input: { path, file_path, command } }) {
    return { name: toolName, arguments: { path, file_path, command } };
  }

  pi.on("before_agent_start", safely(async (event, ctx) => {
    const { toModel } = await tell("prompt", ctx, { prompt: event.prompt });
    if (toModel) return { message: { customType: "selftune", content: toModel, display: false } };
  }));

  pi.on("message_end", safely(({ message }) => {
    if (message.role !== "user") return;
    const blocks = typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
    const texts = blocks.filter((block) => block.type === "text").map((block) => block.text);
    request = { prompt: texts.join("\n"), sent: message.timestamp };
  }));

  pi.on("tool_call", safely(async (event, ctx) => {
    const call = callOf(event);
    if (!EDITING_TOOLS.has(call.name) && !(call.name === "bash" && mentionsSkill(call))) return;
    const { block } = await tell("before_edit", ctx, { call });
    if (block) return { block: true, reason: block };
  }));

  pi.on("tool_result", safely(async (event, ctx) => {
    const call = callOf(event);
    if (event.isError || EDITING_TOOLS.has(call.name) || !mentionsSkill(call)) return;
    await tell("after_tool", ctx, { ...request, call });
  }));

  pi.on("agent_end", safely(async (_, ctx) => void (await tell("stop", ctx))));
}
