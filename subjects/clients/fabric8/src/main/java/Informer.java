import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.io.File;
import java.util.List;
import java.util.Objects;

/**
 * Keeps a fabric8 informer on ConfigMaps and prints its cache for watchcheck. With --http, its
 * watches are no WebSockets.
 */
public final class Informer implements ResourceEventHandler<ConfigMap> {
  public static void main(String[] arguments) {
    String kubeconfig = Objects.requireNonNull(System.getenv("KUBECONFIG"), "KUBECONFIG");
    Config config = Config.fromKubeconfig(new File(kubeconfig));
    config.setOnlyHttpWatches(List.of(arguments).contains("--http"));
    String selector = System.getenv("WATCHCHECK_SELECTOR");

    try (KubernetesClient client = new KubernetesClientBuilder().withConfig(config).build()) {
      var all = client.configMaps().inAnyNamespace();
      SharedIndexInformer<ConfigMap> informer =
          (selector == null ? all : all.withLabelSelector(selector)).runnableInformer(0);
      informer.addEventHandler(new Informer());
      // By default, the informer stops if its first list fails.
      informer.exceptionHandler(
          (started, error) -> {
            error.printStackTrace();
            return true;
          });
      informer.start();
      informer.stopped().toCompletableFuture().join();
    }
  }

  @Override
  public void onAdd(ConfigMap added) {
    report("apply", added.getMetadata());
  }

  @Override
  public void onUpdate(ConfigMap before, ConfigMap after) {
    report("apply", after.getMetadata());
  }

  @Override
  public void onDelete(ConfigMap deleted, boolean finalStateUnknown) {
    report("delete", deleted.getMetadata());
  }

  @Override
  public void onList(String resourceVersion, boolean remainedEmpty) {
    System.out.println("{\"event\":\"synced\"}");
  }

  private static void report(String event, ObjectMeta meta) {
    System.out.println(
        "{\"event\":\"%s\",\"namespace\":\"%s\",\"name\":\"%s\",\"resourceVersion\":\"%s\"}"
            .formatted(
                event,
                meta.getNamespace(),
                meta.getName(),
                Objects.toString(meta.getResourceVersion(), "")));
  }
}
