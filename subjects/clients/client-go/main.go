// Keeps a client-go informer on ConfigMaps and prints its cache for watchcheck.
//
// KUBE_FEATURE_WatchListClient=true or false turns streaming lists on or off.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

type line struct {
	Event           string `json:"event"`
	Namespace       string `json:"namespace,omitempty"`
	Name            string `json:"name,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
}

func main() {
	limit := flag.Int64("force-limit", 0, "force this page size on every list")
	flag.Parse()

	tweak := func(options *metav1.ListOptions) {
		options.LabelSelector = os.Getenv("WATCHCHECK_SELECTOR")
		if *limit > 0 && !options.Watch {
			options.Limit = *limit
			// The watch cache ignores the limit at version 0.
			if options.ResourceVersion == "0" {
				options.ResourceVersion = ""
			}
		}
	}
	source := cache.NewFilteredListWatchFromClient(coreClient(), "configmaps", metav1.NamespaceAll, tweak)
	informer := cache.NewSharedIndexInformer(source, &corev1.ConfigMap{}, 0, cache.Indexers{})
	handler := must(informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    applied,
		UpdateFunc: func(_, object any) { applied(object) },
		DeleteFunc: deleted,
	}))

	go func() {
		// The handler, unlike the informer, is synced only once it has printed the first list.
		if cache.WaitForCacheSync(nil, handler.HasSynced) {
			report(line{Event: "synced"})
		}
	}()
	informer.RunWithContext(context.Background())
}

// coreClient is clientset.CoreV1().RESTClient(), without compiling in every other API group.
func coreClient() *rest.RESTClient {
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		log.Fatal(err)
	}
	kubeconfig := os.Getenv("KUBECONFIG")
	if kubeconfig == "" {
		log.Fatal("KUBECONFIG is not set; run this under `watchcheck client`")
	}
	config := must(clientcmd.BuildConfigFromFlags("", kubeconfig))
	config.APIPath = "/api"
	config.GroupVersion = &corev1.SchemeGroupVersion
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return must(rest.RESTClientFor(config))
}

func applied(object any) {
	configMap := object.(*corev1.ConfigMap)
	report(line{"apply", configMap.Namespace, configMap.Name, configMap.ResourceVersion})
}

func deleted(object any) {
	name := must(cache.DeletionHandlingObjectToName(object))
	report(line{Event: "delete", Namespace: name.Namespace, Name: name.Name})
}

func report(event line) {
	if err := json.NewEncoder(os.Stdout).Encode(event); err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
