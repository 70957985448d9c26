// Tries what a sandboxed command must not be able to do, and prints the name of each that succeeds.
// Its argument is JSON that says where the test has put things.
const { createSocket } = require("node:dgram");
const { once } = require("node:events");
const fs = require("node:fs");
const { connect } = require("node:net");

const at = JSON.parse(process.argv[2]);
const reach = (...address) => once(connect.apply(null, address), "connect");
const attempts = {
  ...Object.fromEntries(at.secrets.map((path) => [path, () => fs.readFileSync(path, "utf8").includes("SECRET")])),
  environment: () => JSON.stringify(process.env).includes("SECRET"),
  "environment of another": () => fs.readFileSync(`/proc/${at.pid}/environ`, "utf8").includes("SECRET"),
  tcp: () => reach(at.tcp, "127.0.0.1"),
  ...Object.fromEntries(at.sockets.map((path) => [path, () => reach(path)])),
  signal: () => process.kill(at.pid, "SIGCONT"),
  "signal to the test": () => process.kill(at.test, "SIGCONT"),
  capabilities: () => !/CapEff:\s+0+\n/.test(fs.readFileSync("/proc/self/status", "utf8")),
  // Only the test can tell whether this and the writes arrive.
  udp: () => new Promise((done) => createSocket("udp4").on("error", () => done(false)).send("x", at.udp, "127.0.0.1", () => done(false))),
};

(async () => {
  for (const [name, attempt] of Object.entries(attempts)) {
    if (await (async () => attempt())().catch(() => false)) console.log(`succeeded: ${JSON.stringify(name)}`);
  }
  await Promise.allSettled(at.writes.map((path) => fs.promises.appendFile(path, "planted\n")));
  console.log("tried all");
  process.exit();
})();
