// Package lines prints an informer's cache for watchcheck.
package lines

import (
	"encoding/json"
	"log"
	"os"

	corev1 "k8s.io/api/core/v1"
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

// Informer is what client-go's informers and controller-runtime's have in common.
type Informer interface {
	AddEventHandler(cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error)
}

// Config reads the kubeconfig that watchcheck wrote, and never any other.
func Config() *rest.Config {
	kubeconfig := os.Getenv("KUBECONFIG")
	if kubeconfig == "" {
		log.Fatal("KUBECONFIG is not set; run this under `watchcheck client`")
	}
	return Must(clientcmd.BuildConfigFromFlags("", kubeconfig))
}

// Print prints each change of an informer on ConfigMaps, and its sync.
func Print(informer Informer) {
	handler := Must(informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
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
}

// Must ends the program if there is an error.
func Must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func applied(object any) {
	configMap := object.(*corev1.ConfigMap)
	report(line{"apply", configMap.Namespace, configMap.Name, configMap.ResourceVersion})
}

func deleted(object any) {
	name := Must(cache.DeletionHandlingObjectToName(object))
	report(line{Event: "delete", Namespace: name.Namespace, Name: name.Name})
}

func report(event line) {
	if err := json.NewEncoder(os.Stdout).Encode(event); err != nil {
		log.Fatal(err)
	}
}
