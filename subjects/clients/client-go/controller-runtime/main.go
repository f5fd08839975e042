// Keeps a controller-runtime cache of ConfigMaps, with its defaults, and prints it for watchcheck.
package main

import (
	"context"
	"log"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"watchcheck/subjects/client-go/lines"
)

func main() {
	ctx := context.Background()
	selector := lines.Must(labels.Parse(os.Getenv("WATCHCHECK_SELECTOR")))
	informers := lines.Must(cache.New(lines.Config(), cache.Options{DefaultLabelSelector: selector}))
	lines.Print(lines.Must(informers.GetInformer(ctx, &corev1.ConfigMap{})))
	log.Fatal(informers.Start(ctx))
}
