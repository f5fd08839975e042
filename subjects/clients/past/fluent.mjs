// A watch of kubernetes-fluent-client, which keeps its cache by UID and announces no sync.

import { K8s, kind } from "kubernetes-fluent-client";

const selector = process.env.WATCHCHECK_SELECTOR;
const all = K8s(kind.ConfigMap);
// A label without a value goes into the query as it is, so it can be a whole selector.
const watcher = (selector ? all.WithLabel(selector) : all).Watch(({ metadata }, phase) => {
  const event = { ADDED: "apply", MODIFIED: "apply", DELETED: "delete" }[phase];
  if (event) {
    console.log(JSON.stringify({ event, ...metadata }));
  }
});
await watcher.start();
