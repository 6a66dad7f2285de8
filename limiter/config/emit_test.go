package config

import (
	"testing"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	forms "github.com/ratelab/ratelab/limiter/eventlimit/installer"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer/finder"
)

var planned = eventlimit.Policy{
	{Type: eventlimit.Server, QPS: 2147483647, Burst: 1},
	{Type: eventlimit.Namespace, QPS: 50, Burst: 100, CacheSize: 9000},
	{Type: eventlimit.User, QPS: 5, Burst: 7},
	{Type: eventlimit.User, QPS: 1, Burst: 70},
}

func emitFile(t *testing.T, dir string, form forms.Form) string {
	data, err := forms.Target{Form: form}.Write(planned)
	must(t, err)
	return writeFile(t, dir, string(form)+".yaml", string(data))
}

func TestEmittedFormsReadBack(t *testing.T) {
	for _, form := range forms.Forms {
		v, err := Lint(emitFile(t, t.TempDir(), forms.Form(form)), nil, []string{finder.RuleRKECustom})
		must(t, err)
		if got, want := terms(v.Limits()), terms(planned.Settings()); got != want || len(v.Diagnostics) > 0 {
			t.Errorf("%s: got %s, want %s\n%s", form, got, want, v.Diagnostics)
		}
	}
}
