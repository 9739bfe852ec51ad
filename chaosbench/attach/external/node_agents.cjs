// Loaded into Node before the agent. NODE_USE_ENV_PROXY covers fetch and the global agents, but many vendors' SDKs
// make an http.Agent of their own, which would go straight to the real host.
const throughProxy = ([options, ...more]) => [{ proxyEnv: process.env, ...options }, ...more];

for (const library of [require("node:http"), require("node:https")]) {
  library.Agent = new Proxy(library.Agent, {
    construct: (Agent, given, subclass) => Reflect.construct(Agent, throughProxy(given), subclass),
    apply: (Agent, self, given) => Reflect.apply(Agent, self, throughProxy(given)),
  });
}
if (process.env.CHAOSBENCH_CONTAINMENT) require("./node_containment.cjs");
require("node:module").syncBuiltinESMExports();
