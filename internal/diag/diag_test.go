package diag

import "testing"

func TestADiagnosticLinksToItsLine(t *testing.T) {
	d := Diagnostic{File: "a.yaml", Line: 2, Column: 3, Severity: Error, Rule: "r", Message: "m", Fix: "f"}
	if got, want := d.String(), "a.yaml:2:3: error: m [r]\n  fix: f"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
