package gateway

import (
	"slices"
	"strings"
	"testing"
)

const (
	envoyLine = `[2026-03-14T12:00:00.120Z] "GET /a b?c HTTP/2" 429 - 0 18 6 - "10.1.1.1, 10.2.2.2" ` +
		`"x (y; z)" "id" "h" "-"`
	istioLine = `[2026-03-14T12:00:00.120Z] "GET /a HTTP/2" 429 - - - "TLS error: x" 0 18 6 - "-" "x" "id" "h" "-" ` +
		`outbound|80||m - 10.0.0.1:80 10.2.2.2:5000 - route`
	nginxLine = `::1 - ann lee [14/Mar/2026:13:00:00 +0100] "GET /a HTTP/1.1" 200 5 "-" "x (y; z)"`
)

func TestTextFormats(t *testing.T) {
	for _, c := range []struct{ line, format, field, want string }{
		{envoyLine, "envoy", "path", "/a b?c"},
		{envoyLine + ` "more"`, "envoy", "upstream_host", "-"},
		{istioLine, "istio", "downstream_remote_address", "10.2.2.2:5000"},
		{istioLine + " more", "istio", "route_name", "route"},
		{nginxLine, "nginx", "remote_user", "ann lee"},
		{strings.Replace(nginxLine, "GET /a HTTP/1.1", `\x16\x03`, 1), "nginx", "path", ""},
	} {
		f := OfText("info\tthe proxy is ready\n" + c.line)
		if f == nil || f.Name != c.format {
			t.Fatalf("%s is read as %v, want %s", c.line, f, c.format)
		}
		values, _ := f.Layout.Split(c.line, nil)
		if got := values[slices.Index(f.Layout.Names, c.field)]; got != c.want {
			t.Errorf("%s of %s is %q, want %q", c.field, c.line, got, c.want)
		}
	}
	for _, line := range []string{"time,user", envoyLine[:70], strings.Replace(envoyLine, "429", "OK", 1)} {
		if f := OfText(line); f != nil {
			t.Errorf("%s is read as %s", line, f.Name)
		}
	}
}

func FuzzSplit(f *testing.F) {
	for _, line := range []string{envoyLine, istioLine, nginxLine} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		for _, format := range Formats {
			if format.Layout == nil {
				continue
			}
			if values, fits := format.Layout.Split(line, nil); fits && len(values) != len(format.Layout.Names) {
				t.Errorf("%s gave %d values for %d names", format.Name, len(values), len(format.Layout.Names))
			}
		}
	})
}
