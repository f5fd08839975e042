package main

import (
	"context"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// markerMode says when the storage sends the bookmark that ends the initial events.
// All but the first are seeded faults.
type markerMode string

const (
	correct markerMode = "correct"
	omitted markerMode = "omitted"
	// late holds the marker back until the next event or backing bookmark.
	late markerMode = "late"
	// unasked looks at sendInitialEvents alone, which the library turns on for plain watches.
	unasked markerMode = "unasked"
	// unaskedLate makes both mistakes.
	unaskedLate markerMode = "unasked-late"
)

var markerModes = []markerMode{correct, omitted, late, unasked, unaskedLate}

func (m markerMode) owed(options *internalversion.ListOptions) bool {
	if m == omitted || options.SendInitialEvents == nil || !*options.SendInitialEvents {
		return false
	}
	return options.AllowWatchBookmarks || m == unasked || m == unaskedLate
}

func (m markerMode) waits() bool { return m == late || m == unaskedLate }

// stream is the sending side of one watch.
type stream struct {
	storage    *storage
	watcher    *watch.ProxyWatcher
	events     chan watch.Event
	matches    func(*Widget) bool
	bookmarks  bool
	markerOwed bool
	version    int
}

func (s *storage) Watch(ctx context.Context, options *internalversion.ListOptions) (watch.Interface, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sendInitial := options.SendInitialEvents != nil && *options.SendInitialEvents
	version, err := s.resolve(options.ResourceVersion, !sendInitial)
	if err != nil {
		return nil, err
	}
	var initial map[string]*Widget
	if sendInitial {
		initial = s.stateAt(version)
	}
	events := make(chan watch.Event)
	out := &stream{
		storage:    s,
		watcher:    watch.NewProxyWatcher(events),
		events:     events,
		matches:    matcher(ctx, options),
		bookmarks:  options.AllowWatchBookmarks,
		markerOwed: s.marker.owed(options),
		version:    version,
	}
	go out.run(initial)
	return out.watcher, nil
}

func (s *stream) run(initial map[string]*Widget) {
	for _, widget := range initial {
		if s.matches(widget) {
			s.send(watch.Added, widget)
		}
	}
	if !s.storage.marker.waits() {
		s.payMarker()
	}
	progress := time.NewTicker(s.storage.bookmarks)
	defer progress.Stop()
	for {
		s.storage.mu.Lock()
		changes, changed := s.storage.history[s.version-firstVersion:], s.storage.changed
		s.storage.mu.Unlock()
		for _, c := range changes {
			s.deliver(c)
		}
		select {
		case <-changed:
		case <-progress.C:
			s.payMarker()
			if s.bookmarks {
				s.send(watch.Bookmark, s.bookmark())
			}
		case <-s.watcher.StopChan():
			return
		}
	}
}

func (s *stream) deliver(c change) {
	was, is := s.matches(c.before), s.matches(c.after)
	if was || is {
		s.payMarker()
	}
	s.version++
	switch {
	case was && is:
		s.send(watch.Modified, c.after)
	case is:
		s.send(watch.Added, c.after)
	case was:
		last := c.before.clone()
		last.ResourceVersion = strconv.Itoa(s.version)
		s.send(watch.Deleted, last)
	}
}

func (s *stream) bookmark() *Widget {
	return &Widget{ObjectMeta: metav1.ObjectMeta{ResourceVersion: strconv.Itoa(s.version)}}
}

func (s *stream) payMarker() {
	if s.markerOwed {
		s.markerOwed = false
		marker := s.bookmark()
		marker.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
		s.send(watch.Bookmark, marker)
	}
}

func (s *stream) send(kind watch.EventType, widget *Widget) {
	select {
	case s.events <- watch.Event{Type: kind, Object: widget.clone()}:
	case <-s.watcher.StopChan():
	}
}
