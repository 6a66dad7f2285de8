// Package filetype tells from the start of a file what kind of traffic it holds.
package filetype

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Type is one of the kinds of file that can be given as traffic.
type Type int

// The types.
const (
	Table Type = iota // CSV, if it is anything: it has no mark of its own
	Scenario
	AuditLog
	JSONDump
	YAMLDump
	JSONRows
)

// Of returns the type of the file that starts with some text.
func Of(start string) Type {
	switch {
	case isAudit(start):
		return AuditLog
	case isScenario(start):
		return Scenario
	case IsJSON(start) && isJSONDump(start):
		return JSONDump
	case IsJSON(start):
		return JSONRows
	case containsAny(start, "items:", "involvedObject:", "regarding:") && yamlDumpKey.MatchString(start):
		return YAMLDump
	}
	return Table
}

var (
	// scenarioKey matches only at the top level, since a trace may hold events about objects of any kind.
	scenarioKey = regexp.MustCompile(
		`(?im)^["']?(apiVersion\W+ratelab/|kind\W+Scenario\b|streams *:)|\bapiVersion"?: *["']?ratelab/v1\b`)
	yamlDumpKey = regexp.MustCompile(`(?m)^items:|^[ -]*(involvedObject|regarding):\s`)
	jsonItems   = regexp.MustCompile(`"items"\s*:\s*(\[|null)`)
	jsonObject  = regexp.MustCompile(`^\{\s*("|$)`) // and not a GUID in braces
)

func isScenario(start string) bool {
	const most = 64 << 10
	start = start[:min(most, len(start))]
	// The plain searches spare a trace the much slower pattern.
	if !containsAny(strings.ToLower(start), "ratelab/", "scenario", "streams") {
		return false
	}
	return scenarioKey.MatchString(start) ||
		IsJSON(start) && strings.HasPrefix(gjson.Get(start, "apiVersion").Str, "ratelab/")
}

func isAudit(start string) bool {
	return strings.Contains(start, `"audit.k8s.io/v1`) && containsAny(start, `"auditID`, `"stage"`) ||
		strings.Contains(start, `"requestReceivedTimestamp":`) && strings.Contains(start, `"stage":`)
}

func isJSONDump(start string) bool {
	hasEvents := containsAny(start, `"involvedObject"`, `"regarding"`) && strings.Contains(start, `"metadata"`)
	isList := jsonItems.MatchString(start) && containsAny(start, `"apiVersion"`, `"List"`, `"EventList"`)
	return (hasEvents || isList) && !gjson.Get(start, "time").Exists()
}

// IsJSON reports whether a file starts like JSON. It allows for a first line that is cut off, or is a comment.
func IsJSON(start string) bool {
	first, second := FirstLines(start)
	inArray, isArray := strings.CutPrefix(first, "[")
	inArray = strings.TrimSpace(inArray)
	return strings.HasPrefix(first, "{") || first != "---" && (jsonObject.MatchString(second) || second == "[" ||
		strings.HasPrefix(second, `[{"`)) ||
		isArray && (inArray == "" || inArray[0] == '{' || inArray[0] == ']')
}

// FirstLines returns the first two lines that are not blank, without the spaces around them.
func FirstLines(text string) (first, second string) {
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	second, _, _ = strings.Cut(strings.TrimSpace(rest), "\n")
	return strings.TrimSpace(first), strings.TrimSpace(second)
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
