package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
)

// History starts above 1, so that the prober finds an expired version to ask for.
const firstVersion = 100

// A change has no before when it creates, and no after when it deletes.
type change struct{ before, after *Widget }

// storage keeps every change since it started. Change i has version firstVersion+i+1.
type storage struct {
	rest.TableConvertor
	marker    markerMode
	bookmarks time.Duration

	mu      sync.Mutex
	history []change
	changed chan struct{} // closed and replaced at each change
}

func newStorage(marker markerMode, bookmarks time.Duration) *storage {
	return &storage{
		TableConvertor: rest.NewDefaultTableConvertor(widgets),
		marker:         marker,
		bookmarks:      bookmarks,
		changed:        make(chan struct{}),
	}
}

func (*storage) New() runtime.Object     { return &Widget{} }
func (*storage) NewList() runtime.Object { return &WidgetList{} }
func (*storage) NamespaceScoped() bool   { return true }
func (*storage) GetSingularName() string { return "widget" }
func (*storage) Destroy()                {}

func key(w *Widget) string { return w.Namespace + "/" + w.Name }

func (s *storage) version() int { return firstVersion + len(s.history) }

func (s *storage) stateAt(version int) map[string]*Widget {
	state := map[string]*Widget{}
	for _, c := range s.history[:version-firstVersion] {
		if c.after != nil {
			state[key(c.after)] = c.after
		} else {
			delete(state, key(c.before))
		}
	}
	return state
}

func (s *storage) record(c change) {
	s.history = append(s.history, c)
	if c.after != nil {
		c.after.ResourceVersion = strconv.Itoa(s.version())
	}
	close(s.changed)
	s.changed = make(chan struct{})
}

// resolve turns a requested version into the one to read at.
func (s *storage) resolve(requested string, exact bool) (int, error) {
	if requested == "" || requested == "0" {
		return s.version(), nil
	}
	version, err := strconv.Atoi(requested)
	switch {
	case err != nil || version < 0:
		return 0, apierrors.NewBadRequest("invalid resource version: " + requested)
	case version > s.version():
		return 0, apierrors.NewTimeoutError("Too large resource version: "+requested, 1)
	case !exact:
		return s.version(), nil
	case version < firstVersion:
		return 0, apierrors.NewResourceExpired("too old resource version: " + requested)
	}
	return version, nil
}

func matcher(ctx context.Context, options *internalversion.ListOptions) func(*Widget) bool {
	namespace := request.NamespaceValue(ctx)
	return func(w *Widget) bool {
		if w == nil || (namespace != "" && w.Namespace != namespace) {
			return false
		}
		named := fields.Set{"metadata.name": w.Name, "metadata.namespace": w.Namespace}
		return (options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(w.Labels))) &&
			(options.FieldSelector == nil || options.FieldSelector.Matches(named))
	}
}

func (s *storage) List(ctx context.Context, options *internalversion.ListOptions) (runtime.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()

	requested, after := options.ResourceVersion, ""
	exact := options.ResourceVersionMatch == metav1.ResourceVersionMatchExact ||
		(options.ResourceVersionMatch == "" && options.Limit > 0)
	if options.Continue != "" {
		if requested != "" && requested != "0" {
			return nil, apierrors.NewBadRequest("a resource version cannot go with continue")
		}
		requested, after, _ = strings.Cut(options.Continue, ":")
	}
	version, err := s.resolve(requested, exact || options.Continue != "")
	if err != nil {
		return nil, err
	}

	list := &WidgetList{ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(version)}, Items: []Widget{}}
	state, matches := s.stateAt(version), matcher(ctx, options)
	for _, name := range slices.Sorted(maps.Keys(state)) {
		if name <= after || !matches(state[name]) {
			continue
		}
		if count := len(list.Items); options.Limit > 0 && int64(count) == options.Limit {
			list.Continue = fmt.Sprintf("%d:%s", version, key(&list.Items[count-1]))
			break
		}
		list.Items = append(list.Items, *state[name].clone())
	}
	return list, nil
}

func (s *storage) find(ctx context.Context, name string) (*Widget, error) {
	if found := s.stateAt(s.version())[request.NamespaceValue(ctx)+"/"+name]; found != nil {
		return found, nil
	}
	return nil, apierrors.NewNotFound(widgets, name)
}

func (s *storage) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, err := s.find(ctx, name)
	if err != nil {
		return nil, err
	}
	return found.clone(), nil
}

func (s *storage) Create(
	ctx context.Context, object runtime.Object, _ rest.ValidateObjectFunc, _ *metav1.CreateOptions,
) (runtime.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	created := object.(*Widget).clone()
	if _, err := s.find(ctx, created.Name); err == nil {
		return nil, apierrors.NewAlreadyExists(widgets, created.Name)
	}
	rest.FillObjectMetaSystemFields(created)
	s.record(change{after: created})
	return created.clone(), nil
}

func (s *storage) Update(
	ctx context.Context, name string, update rest.UpdatedObjectInfo,
	_ rest.ValidateObjectFunc, _ rest.ValidateObjectUpdateFunc, _ bool, _ *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before, err := s.find(ctx, name)
	if err != nil {
		return nil, false, err
	}
	object, err := update.UpdatedObject(ctx, before.clone())
	if err != nil {
		return nil, false, err
	}
	after := object.(*Widget).clone()
	if after.ResourceVersion != "" && after.ResourceVersion != before.ResourceVersion {
		return nil, false, apierrors.NewConflict(widgets, name, errors.New("the object has been modified"))
	}
	after.UID, after.CreationTimestamp = before.UID, before.CreationTimestamp
	s.record(change{before: before, after: after})
	return after.clone(), false, nil
}

func (s *storage) Delete(
	ctx context.Context, name string, _ rest.ValidateObjectFunc, _ *metav1.DeleteOptions,
) (runtime.Object, bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before, err := s.find(ctx, name)
	if err != nil {
		return nil, false, err
	}
	s.record(change{before: before})
	return before.clone(), true, nil
}
