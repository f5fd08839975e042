// Keeps an informer of @kubernetes/client-node on ConfigMaps and prints its cache for watchcheck.

import * as k8s from "@kubernetes/client-node";

const { KUBECONFIG: kubeconfig, WATCHCHECK_SELECTOR: labelSelector } = process.env;
if (!kubeconfig) {
  throw new Error("KUBECONFIG is not set; run this under `watchcheck client`");
}
const config = new k8s.KubeConfig();
config.loadFromFile(kubeconfig);
const core = config.makeApiClient(k8s.CoreV1Api);
const list = () => core.listConfigMapForAllNamespaces({ labelSelector });
const informer = k8s.makeInformer(config, "/api/v1/configmaps", list, labelSelector);

const report = (event: string) => (configMap: k8s.V1ConfigMap) => {
  const { namespace, name, resourceVersion } = configMap.metadata ?? {};
  console.log(JSON.stringify({ event, namespace, name, resourceVersion }));
};
informer.on("add", report("apply"));
informer.on("update", report("apply"));
informer.on("delete", report("delete"));

// The informer stops at an error and leaves restarting to its caller.
let failures = 0;
informer.on("error", (error) => {
  console.error(error);
  const delay = Math.min(500 * 2 ** failures++, 10_000) * (1 + Math.random() / 2);
  const asked = error instanceof k8s.ApiException ? Number(error.headers["retry-after"] ?? 0) : 0;
  setTimeout(start, Math.max(delay, 1000 * asked));
});

// `start` also resolves when the list has failed.
let synced = false;
async function start(): Promise<void> {
  const failuresBefore = failures;
  await informer.start();
  if (!synced && failures === failuresBefore) {
    synced = true;
    console.log(JSON.stringify({ event: "synced" }));
  }
}
await start();
