package work

import "strings"

// Watches counts the watches that are open on a server, which gives each write its Watchers.
// The zero value has none.
type Watches struct{ open map[watched]int }

type watched struct{ resource, namespace, name string }

// Open notes the start of a watch.
func (w *Watches) Open(watch *Request) { w.add(watch, 1) }

// Close notes the end of a watch that was opened.
func (w *Watches) Close(watch *Request) { w.add(watch, -1) }

func (w *Watches) add(watch *Request, n int) {
	if watch.Resource == "pods" && watch.selects("spec.nodeName") != "" {
		return // a server indexes these, so they cost a write nothing
	}
	if w.open == nil {
		w.open = map[watched]int{}
	}
	key := watched{storedAs(&watch.Request), watch.Namespace, watch.name()}
	w.open[key] += n
	if w.open[key] <= 0 {
		delete(w.open, key)
	}
}

// Count returns how many open watches a server expects to tell of a write.
func (w *Watches) Count(write *Request) int {
	key := watched{resource: storedAs(&write.Request)}
	count := w.open[key]
	if write.Namespace != "" {
		key.namespace = write.Namespace
		count += w.open[key]
	}
	// A create has the name in its body, which is not read until the request has its seats.
	if write.Name != "" && (write.Verb != "create" || strings.Contains(write.Resource, "/")) {
		key.name = write.Name
		count += w.open[key]
	}
	return count
}

// RoundWatchers returns one number for all the counts of watches that give a write the same cost.
func RoundWatchers(count int) int {
	if count < watchesPerSeat {
		return 0
	}
	return (count + watchesPerSeat - 1) / watchesPerSeat * watchesPerSeat
}
