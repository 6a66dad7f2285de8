package template_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/live/internal/fixture"
	"github.com/ratelab/ratelab/sim/live/template"
)

// Whatever the text around it and the value, a JSON string stays one string.
func FuzzTemplate(f *testing.F) {
	f.Add(`a\"{{`, `"}, {{user}} \`)
	f.Fuzz(func(t *testing.T, before, value string) {
		s := fixture.ScheduleOf(fixture.EvenTraffic(1, 0, fixture.Attributes{"user": value}))
		_, _ = template.Parse(before).Bind(s.Traffic, s.Senders, template.EscapeInURL) // must not panic
		if !utf8.ValidString(before+" "+value) || strings.Contains(before, "}}") {
			return
		}
		text := strings.TrimSuffix(string(fixture.Must(json.Marshal(before))), `"`) + ` {{user}}"`
		filled, _ := fixture.Must(template.Parse(text).Bind(s.Traffic, s.Senders, template.EscapeInJSON)).
			Fill(&limiter.Event{})
		var got string
		if err := json.Unmarshal([]byte(filled), &got); err != nil || got != before+" "+value {
			t.Errorf("%s became %s: %v", text, filled, err)
		}
	})
}
