package load

import (
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/limiter"
)

// followUsage makes the load look for tokens where the first config that counts them does.
func (l *Load) followUsage() error {
	if l.Server.Cluster != nil {
		return nil
	}
	senders := l.job.Traffic.Senders
	for _, c := range l.job.Configs {
		binding, err := c.Policy.Bind(senders)
		if err != nil {
			return err
		}
		if binding.Usage != nil {
			l.usage = binding.Usage
			l.Server.ReadUsageAs(l.usage, senders.Count)
			break
		}
	}
	return nil
}

// usageFindings says where the real limiter may have read the responses otherwise than the load did.
func (l *Load) usageFindings() []limiter.Finding {
	if l.usage == nil {
		return nil
	}
	return l.usage.Diagnose(l.Server.UsageSeen())
}

// usageFields names the fields in which the load looks for tokens, as in "usage.total_tokens".
func (l *Load) usageFields() string {
	if l.usage == nil {
		return "usage"
	}
	var fields []string
	for _, pointer := range l.usage.Pointers(0) {
		fields = append(fields, strings.ReplaceAll(pointer[1:], "/", "."))
	}
	return english.WordSeries(fields, "or")
}
