// Command aggregated serves one in-memory resource through the request handlers of
// k8s.io/apiserver, as an aggregated API server does. Its storage can be seeded with the
// mistakes that such servers make around the end-of-initial-events bookmark.
//
// It listens on a free loopback port and prints its URL.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/emicklei/go-restful/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints"
	"k8s.io/apiserver/pkg/endpoints/discovery"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
)

func main() {
	marker := flag.String("marker", string(correct), fmt.Sprint("when the end marker is sent: ", markerModes))
	bookmarks := flag.Duration("bookmarks", time.Minute, "how often the backing store reports progress")
	objects := flag.Int("objects", 0, "how many widgets to start with")
	flag.Parse()
	if !slices.Contains(markerModes, markerMode(*marker)) {
		log.Fatalf("-marker must be one of %v", markerModes)
	}

	store := newStorage(markerMode(*marker), *bookmarks)
	for i := range *objects {
		store.record(change{after: &Widget{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("widget-", i)},
		}})
	}
	handler, err := newHandler(store)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, handler))
}

// newHandler installs the storage as GenericAPIServer.InstallAPIGroup does. Going without
// that type leaves out authentication, admission and etcd, which are most of its build time.
func newHandler(store rest.Storage) (http.Handler, error) {
	scheme := newScheme()
	codecs := serializer.NewCodecFactory(scheme)
	group := endpoints.APIGroupVersion{
		Storage:                    map[string]rest.Storage{widgets.Resource: store},
		Root:                       "/apis",
		GroupVersion:               groupVersion,
		OptionsExternalVersion:     &schema.GroupVersion{Version: "v1"},
		Serializer:                 codecs,
		ParameterCodec:             runtime.NewParameterCodec(scheme),
		Typer:                      scheme,
		Creater:                    scheme,
		Convertor:                  scheme,
		ConvertabilityChecker:      scheme,
		Defaulter:                  scheme,
		Namer:                      meta.NewAccessor(),
		UnsafeConvertor:            runtime.UnsafeObjectConvertor(scheme),
		TypeConverter:              managedfields.NewDeducedTypeConverter(),
		EquivalentResourceRegistry: runtime.NewEquivalentResourceRegistry(),
		MinRequestTimeout:          30 * time.Minute,
	}
	container := restful.NewContainer()
	container.Router(restful.CurlyRouter{})
	if _, _, err := group.InstallREST(container); err != nil {
		return nil, err
	}

	version := metav1.GroupVersionForDiscovery{GroupVersion: groupVersion.String(), Version: groupVersion.Version}
	groups := discovery.NewRootAPIsHandler(discovery.DefaultAddresses{}, codecs)
	groups.AddGroup(metav1.APIGroup{
		Name:             groupVersion.Group,
		Versions:         []metav1.GroupVersionForDiscovery{version},
		PreferredVersion: version,
	})
	container.Add(groups.WebService())

	resolver := &request.RequestInfoFactory{APIPrefixes: sets.NewString("apis")}
	handler := filters.WithRequestInfo(container, resolver)
	return filters.WithAuditInit(filters.WithRequestReceivedTimestamp(handler)), nil
}
