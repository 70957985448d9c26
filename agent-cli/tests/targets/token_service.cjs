// An HTTPS proxy that forwards nothing. It answers for every host itself, renews any token, and
// writes its certificate to the file that its argument names. Then it prints its port.
const crypto = require("crypto"), fs = require("fs"), http = require("http"), tls = require("tls");

const der = (tag, ...parts) => {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part))), n = body.length;
  const length = n < 128 ? [n] : n < 256 ? [0x81, n] : [0x82, n >> 8, n & 255];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
};
const list = (...parts) => der(0x30, ...parts), oid = (hex) => der(6, Buffer.from(hex, "hex"));
const [ecdsaSha256, commonName, altNames] = ["2a8648ce3d040302", "550403", "551d11"].map(oid);

const { publicKey, privateKey } = crypto.generateKeyPairSync("ec", { namedCurve: "P-256" });
const name = list(der(0x31, list(commonName, der(0x0c, "token service"))));
const hosts = list(...["platform.claude.com", "api.anthropic.com", "*.googleapis.com"].map((host) => der(0x82, host)));
const signed = list(
  der(0xa0, der(2, [2])), der(2, [1]), list(ecdsaSha256), name,
  list(der(0x17, "200101000000Z"), der(0x18, "99991231235959Z")), name,
  publicKey.export({ type: "spki", format: "der" }), der(0xa3, list(list(altNames, der(4, hosts)))),
);
const whole = list(signed, list(ecdsaSha256), der(3, [0], crypto.sign("sha256", signed, privateKey)));
const cert = new crypto.X509Certificate(whole).toString();
const key = privateKey.export({ type: "pkcs8", format: "pem" });
fs.writeFileSync(process.argv[2], cert);

const answers = {
  token: {
    access_token: "new-access", refresh_token: "new-refresh", expires_in: 28800,
    scope: "user:inference user:profile",
  },
  tokeninfo: { expires_in: 28800, scope: "openid" },
  "v1internal:loadCodeAssist": { currentTier: { id: "free-tier" }, cloudaicompanionProject: "p" },
};
// Each model answers with the credentials that it was sent.
const server = http.createServer(async (request, response) => {
  let body = "";
  for await (const piece of request) body += piece;
  const text = request.headers.authorization;
  const endpoint = request.url.split("?")[0].split("/").pop();
  if (endpoint === "v1internal:streamGenerateContent") {
    const content = { role: "model", parts: [{ text }] };
    const finishReason = body.match(/STOP-FOR-([A-Z]+)/)?.[1] ?? "STOP";
    const event = { response: { candidates: [{ content, finishReason }] } };
    return response.end(`data: ${JSON.stringify(event)}\n\n`);
  }
  if (endpoint === "messages") {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = { id: "m", role: "assistant", model: "m", content: [], usage };
    const events = [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
      { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: "end_turn" }, usage },
      { type: "message_stop" },
    ];
    response.setHeader("content-type", "text/event-stream");
    return response.end(events.map((e) => `event: ${e.type}\ndata: ${JSON.stringify(e)}\n\n`).join(""));
  }
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify(answers[endpoint] ?? {}));
});
server.on("connect", (_, socket) => {
  socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
  server.emit("connection", new tls.TLSSocket(socket, { isServer: true, cert, key }));
});
server.listen(0, "127.0.0.1", () => {
  console.log(/** @type {import("net").AddressInfo} */ (server.address()).port);
});
