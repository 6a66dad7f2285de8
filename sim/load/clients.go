package load

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/sim"
)

// checkOpenLoop refuses streams that would send according to the server's answers.
func checkOpenLoop(t *sim.Traffic) error {
	var names []string
	for stream, name := range t.Streams {
		if t.Clients.StreamReacts(stream) {
			names = append(names, fmt.Sprintf("%q", name))
		}
	}
	if names == nil {
		return nil
	}
	return fmt.Errorf("a load sends on a fixed schedule whatever the server answers, "+
		"so it cannot send the retries or workers of the %s %s\n"+
		"  fix: use a rate in place of workers, and no client that retries; or predict them with `ratelab run`",
		english.PluralWord(len(names), "stream", ""), english.WordSeries(names, "and"))
}
