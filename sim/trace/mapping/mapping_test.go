package mapping

import (
	"reflect"
	"slices"
	"testing"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		quantity Quantity
		want     Mapping
	}{
		{Count, Mapping{Text: "in + out", Terms: []string{"in", "out"}}},
		{Count, Mapping{Text: "c++", Terms: []string{"c++"}}},
		{Text, Mapping{Text: "a+b:ms", Terms: []string{"a+b:ms"}}},
		{Text, Mapping{Text: "const:a:b", Constant: "a:b"}},
		{Duration, Mapping{Text: "wait+work:Millis", Terms: []string{"wait", "work"}, Unit: "ms"}},
		{Time, Mapping{Text: "log:ts", Terms: []string{"log:ts"}}},
		{Status, Mapping{Text: "status:429,503", Terms: []string{"status"}, Rejecting: []int{429, 503}}},
		{Status, Mapping{Text: "verdict:a.yaml", Terms: []string{"verdict:a.yaml"}}},
	} {
		if got := Parse(c.want.Text, c.quantity); !reflect.DeepEqual(got, c.want) {
			t.Errorf("got %+v, want %+v", got, c.want)
		}
	}
}

func TestUnitInName(t *testing.T) {
	for name, want := range map[string]string{
		"took_ms": "ms", "Took (ms)": "ms", "responseTimeMs": "ms", "TOOK_US": "us", "elapsed_seconds": "s",
		"items": "", "duration": "", "status": "", "ts": "",
	} {
		if got := UnitInName(name); got != want {
			t.Errorf("the unit of %s is %q, want %q", name, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a+b:ms", uint8(Duration))
	f.Add("s:429,503", uint8(Status))
	f.Fuzz(func(t *testing.T, text string, quantity uint8) {
		if m := Parse(text, Quantity(quantity%5)); m.Text != text || text != "" && slices.Contains(m.Terms, "") {
			t.Errorf("got %+v", m)
		}
	})
}
