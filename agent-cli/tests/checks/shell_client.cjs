// Calls the tool `shell` once for each argument, which is its arguments as JSON, and prints the results.
const { spawn } = require("node:child_process");
const { createInterface } = require("node:readline");

const [program, ...args] = JSON.parse(process.env.DEPUTE_MCP_COMMAND);
const server = spawn(program, args);
const replies = createInterface(server.stdout)[Symbol.asyncIterator]();
const send = (message) => server.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
const ask = async (method, params) => {
  send({ id: 1, method, params });
  return JSON.parse((await replies.next()).value).result;
};

(async () => {
  await ask("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } });
  send({ method: "notifications/initialized" });
  console.log("tools:", (await ask("tools/list", {})).tools.map((tool) => tool.name).join());
  for (const call of process.argv.slice(2)) {
    console.log((await ask("tools/call", { name: "shell", arguments: JSON.parse(call) })).content[0].text);
  }
  server.stdin.end();
})();
