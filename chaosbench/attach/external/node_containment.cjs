// Has a Node child ask the run before it opens a connection, a child process or a database file.
const childProcess = require("node:child_process");
const dgram = require("node:dgram");
const { realpathSync } = require("node:fs");
const net = require("node:net");
const { fileURLToPath } = require("node:url");
const { getCallSites } = require("node:util");

const [key, port, proxyPort] = process.env.CHAOSBENCH_CONTAINMENT.split(" ");
const [python, bridge] = JSON.parse(process.env.CHAOSBENCH_BRIDGE);
const { spawnSync } = childProcess;
const allowed = new Set([["host", "127.0.0.1", proxyPort].join("\n")]);
// These compile the agent, or start copies of this process, which are contained in their turn.
const HARMLESS = /^node:internal\/(cluster|main\/watch_mode)|\/node_modules\/(tsx|esbuild)\//;

const isInstalled = (file) => file === __filename || /^node:|^$|\/node_modules\//.test(file);

// A program such as npm, whose child is the agent.
function isLauncher() {
  try {
    return /\/(node_modules|corepack|\.yarn)\//.test(realpathSync(process.argv[1]));
  } catch {
    return false; // the code came from `node -e`
  }
}

// Gives the error to fail with, if there is one. Waiting for a helper process is the one way to ask synchronously.
function refusal(code, kind, ...details) {
  const question = [kind, ...details].join("\n");
  if (allowed.has(question)) return undefined;
  const sites = getCallSites(200);
  const own = sites.findIndex((site) => !isInstalled(site.scriptName));
  if (sites.slice(0, own < 0 ? undefined : own).some((site) => HARMLESS.test(site.scriptName))) return undefined;
  if (kind === "command" && own < 0 && isLauncher()) return undefined;
  const line = own < 0 ? "" : `${pathOf(sites[own].scriptName)}:${sites[own].lineNumber}`;
  const words = ["-I", "-S", bridge, port, key, kind, process.cwd(), line, ...details];
  const answer = JSON.parse(spawnSync(python, words, { encoding: "utf8" }).stdout);
  if (answer !== "allowed") return Object.assign(new Error(answer), { code });
  allowed.add(question);
}

const pathOf = (place) => (String(place).startsWith("file:///") ? fileURLToPath(place) : String(place));
const hostRefusal = (...address) => refusal("ECONNREFUSED", "host", ...address.map(String));

function throwIfRefused(kind, ...details) {
  const error = refusal("EACCES", kind, ...details.map(String));
  if (error) throw error;
}

function around(owner, name, wrapper) {
  owner[name] = new Proxy(owner[name], { apply: (real, self, given) => wrapper(given, () => real.apply(self, given), self) });
}

around(net.Socket.prototype, "connect", (given, connect, socket) => {
  const [first, second] = Array.isArray(given[0]) ? given[0] : given;
  const byPlace = Number.isNaN(Number(first)) ? { path: first } : { port: first, host: typeof second === "string" && second };
  const to = typeof first === "object" ? first : byPlace;
  if (to.lookup && String(to.port) === proxyPort) return connect(); // fetch gives the proxy the name of the real host
  const error = to.path ? hostRefusal(to.path.replace("\0", "@")) : hostRefusal(to.host || "localhost", to.port);
  if (!error) return connect();
  socket.connecting = true; // so that what is written meanwhile waits, as it does for a real refusal
  setImmediate(() => socket.destroy(error));
  return socket;
});

around(dgram.Socket.prototype, "send", (given, send, socket) => {
  let address;
  try {
    address = [socket.remoteAddress().address, socket.remoteAddress().port];
  } catch {
    address = [given.slice(2).find((each) => typeof each === "string") || "localhost", given.findLast(Number.isInteger)];
  }
  const error = hostRefusal(...address);
  if (!error) return send();
  setImmediate(typeof given.at(-1) === "function" ? given.at(-1) : () => socket.emit("error", error), error);
});

function checkCommand(file, words, options) {
  const all = [file, ...(Array.isArray(words) ? words : [])];
  const inShell = (Array.isArray(words) ? options : (words ?? options))?.shell;
  throwIfRefused("command", ...(inShell ? ["sh", "-c", all.join(" ")] : all));
}

function before(owner, name, check) {
  around(owner, name, (given, real) => (check(...given), real()));
}

before(childProcess.ChildProcess.prototype, "spawn", ({ file, args }) => checkCommand(file, args.slice(1)));
before(childProcess, "spawnSync", checkCommand);
before(childProcess, "execFileSync", checkCommand);
before(childProcess, "execSync", (script) => checkCommand("sh", ["-c", script]));
if (process.execve) before(process, "execve", (file, words = []) => checkCommand(file, words.slice(1)));

const checkingOpens = (Database) =>
  new Proxy(Database, {
    construct(real, given, subclass) {
      throwIfRefused("database", pathOf(given[0] instanceof Uint8Array ? Buffer.from(given[0]) : given[0]));
      return Reflect.construct(real, given, subclass);
    },
  });

const sqlite = process.getBuiltinModule("node:sqlite");
if (sqlite) sqlite.DatabaseSync = checkingOpens(sqlite.DatabaseSync);
// better-sqlite3 and sqlite3 are add-ons.
around(process, "dlopen", ([module, file], load) => {
  load();
  if (/sqlite/.test(file) && module.exports.Database) module.exports.Database = checkingOpens(module.exports.Database);
});
