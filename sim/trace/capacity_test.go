package trace

import (
	"strings"
	"testing"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/record"
)

func TestCapacityDependsOnTheFormatAndTheSenders(t *testing.T) {
	auditFormats := func(o Options) []*record.Format {
		logs := newFormats(&record.Trace{Attributes: record.NewAttributes(nil)}, o).audits
		return []*record.Format{logs.Format(""), logs.Wrapped("", "", 0)}
	}
	tables, writes := []*record.Format{{}}, auditFormats(Options{})
	requests := auditFormats(Options{AllRequests: &limiter.AllRequests{}})
	for _, c := range []struct {
		formats []*record.Format
		events  int64
		senders int
		want    string // of one more event
	}{
		{tables, 100e6, 1e6, "100,000,000 events"},
		{tables, 52e6, 5e6, "52,000,000 events from over 4,999,999 senders"},
		{writes, 50e6, 1000, "50,000,000 events"},
		{requests, 20e6, 1000, "20,000,000 events"},
	} {
		for _, format := range c.formats {
			var room capacity
			room.add(c.events, format)
			if bad := room.check(c.senders); bad != nil {
				t.Errorf("%d events were refused: %v", c.events, bad)
			}
			room.add(1, format)
			if bad := room.check(c.senders); bad == nil || !strings.Contains(bad.Message, c.want) {
				t.Errorf("got %v, want %q", bad, c.want)
			}
		}
	}
}
