import { request } from "node:http";

// Resolves to {block}, {toUser, toModel} or {}. It never rejects and never takes long, so the agent carries on.
function post(event) {
  return new Promise((resolve) => {
    let call;
    const timer = setTimeout(() => finish({}), 200);
    function finish(answer) {
      clearTimeout(timer);
      resolve(answer);
      call?.destroy();
    }
    function answered(status, text) {
      try {
        finish(status === 423 ? { block: text } : status === 200 && text ? JSON.parse(text) : {});
      } catch {
        finish({});
      }
    }
    try {
      const body = JSON.stringify({ at: Date.now() / 1000, ...event });
      const headers = { "content-length": Buffer.byteLength(body) };
      call = request({ socketPath: SOCKET, path: ROUTE, method: "POST", agent: false, headers }, (response) => {
        let text = "";
        response.setEncoding("utf8");
        response.on("data", (chunk) => (text += chunk));
        response.on("end", () => answered(response.statusCode, text));
        response.on("error", () => finish({}));
      });
      call.on("error", () => finish({}));
      call.end(body);
    } catch {
      finish({});
    }
  });
}

// In these agents an exception from a plugin fails the user's turn or blocks the tool.
function safely(handler) {
  return async (...given) => {
    try {
      return await handler(...given);
    } catch {
      return undefined;
    }
  };
}
