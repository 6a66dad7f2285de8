package limiter

// A Detail adds a kind's own columns to a decisions file, to show what each verdict rested on.
type Detail struct {
	Columns []string
	// New makes a group of all the binding's limits. It is apart from those that give
	// the verdicts, so that they are no slower for it.
	New func(replicas int) DetailGroup
}

// A DetailGroup remembers what each of its verdicts rested on.
type DetailGroup interface {
	Group
	// Cells returns one cell for each column, for events[i] of the latest call of Decide that included it.
	// It returns none if there is nothing to say. The slice is valid until the next call.
	Cells(i int) []string
}
