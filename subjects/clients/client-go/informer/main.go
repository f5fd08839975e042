// Keeps a client-go informer on ConfigMaps and prints its cache for watchcheck.
//
// KUBE_FEATURE_WatchListClient=true or false turns streaming lists on or off.
package main

import (
	"context"
	"flag"
	"log"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"watchcheck/subjects/client-go/lines"
)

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
	lines.Print(informer)
	informer.RunWithContext(context.Background())
}

// coreClient is clientset.CoreV1().RESTClient(), without compiling in every other API group.
func coreClient() *rest.RESTClient {
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		log.Fatal(err)
	}
	config := lines.Config()
	config.APIPath = "/api"
	config.GroupVersion = &corev1.SchemeGroupVersion
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return lines.Must(rest.RESTClientFor(config))
}
