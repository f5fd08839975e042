// An operator on controller-runtime, written as its book teaches. An App gets a ConfigMap that it
// owns, and a status that says what was published.
package main

import (
	"context"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func newApp() *unstructured.Unstructured {
	app := &unstructured.Unstructured{}
	app.SetAPIVersion("example.com/v1")
	app.SetKind("App")
	return app
}

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	app := newApp()
	if err := r.Get(ctx, request.NamespacedName, app); err != nil || app.GetDeletionTimestamp() != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	content, _, err := unstructured.NestedString(app.Object, "spec", "content")
	if err != nil {
		return ctrl.Result{}, err
	}
	child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name}}
	_, err = controllerutil.CreateOrUpdate(ctx, r.Client, child, func() error {
		child.Data = map[string]string{"content": content}
		return ctrl.SetControllerReference(app, child, r.Scheme())
	})
	if err != nil {
		return ctrl.Result{}, err
	}
	app.Object["status"] = map[string]any{"published": content}
	return ctrl.Result{}, r.Status().Update(ctx, app)
}

func run() error {
	config := ctrl.GetConfigOrDie()
	// It would send built-in kinds as protobuf, which the model cluster cannot read.
	config.ContentType = "application/json"
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Client:                  client.Options{Cache: &client.CacheOptions{Unstructured: true}},
		Metrics:                 metrics.Options{BindAddress: "0"},
		LeaderElection:          true,
		LeaderElectionID:        "app-operator",
		LeaderElectionNamespace: "default",
	})
	if err != nil {
		return err
	}
	builder := ctrl.NewControllerManagedBy(manager).For(newApp()).Owns(&corev1.ConfigMap{})
	if err := builder.Complete(reconciler{manager.GetClient()}); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

func main() {
	ctrl.SetLogger(zap.New())
	if err := run(); err != nil {
		log.Fatal(err)
	}
}
