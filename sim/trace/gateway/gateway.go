// Package gateway describes the logs of gateways and the public traces of LLM services, each as one row of a table.
package gateway

import (
	"slices"
	"strings"
)

// A Format says how one program's log maps to the columns of a trace.
type Format struct {
	Name  string // for --format
	Title string
	// Layout splits a line of text into fields. It is nil for a log in JSON or CSV, which names its own.
	Layout *Layout
	// Marks are the fields by which a log in JSON or CSV is recognized.
	Marks []string
	// Columns are written as for --column. Where a name comes twice, the first that has a value is used.
	// A log need not have them all.
	Columns []string
	// Origin says who answered a request. It reads only the fields in OriginFields.
	Origin       func(field func(name string) string) Origin
	OriginFields []string
	// JSONFields may hold an object, or the same written as text.
	JSONFields []string
	// ListKey is the member that holds the rows of one page of an export.
	ListKey string
	// RowLimit is the most rows that the program exports at once, or 0.
	RowLimit int
	// Note is what a reader of the result must know about such a log.
	Note string
}

// An Origin is what a log shows of where a request ended.
type Origin uint8

// The origins.
const (
	Gateway     Origin = iota // or the log does not show
	Backend                   // the gateway passed the request on
	BeforeLimit               // it was turned away before any rate limit
	NotHTTP
)

// Formats is tried in order.
var Formats = []*Format{
	{
		Name: "istio", Title: "Istio access log",
		Layout: NewLayout(`[{start_time}] "{request}" {#response_code} {response_flags} {response_code_details} ` +
			`{connection_termination_details} "{upstream_transport_failure_reason}" {#bytes_received} {#bytes_sent} ` +
			`{#duration} {#upstream_service_time} "{x_forwarded_for}" "{user_agent}" "{request_id}" "{authority}" ` +
			`"{upstream_host}" {upstream_cluster} {upstream_local_address} {downstream_local_address} ` +
			`{downstream_remote_address} {requested_server_name} {route_name}`),
		Columns: envoyColumns, Origin: envoyOrigin, OriginFields: envoyOriginFields,
	},
	{
		Name: "envoy", Title: "Envoy access log",
		Layout: NewLayout(`[{start_time}] "{request}" {#response_code} {response_flags} {#bytes_received} ` +
			`{#bytes_sent} {#duration} {#upstream_service_time} "{x_forwarded_for}" "{user_agent}" "{request_id}" ` +
			`"{authority}" "{upstream_host}"`),
		Columns: envoyColumns, Origin: envoyOrigin, OriginFields: envoyOriginFields,
	},
	{
		Name: "envoy-json", Title: "Envoy or Istio access log in JSON",
		Marks:   []string{"start_time", "response_code"},
		Columns: envoyColumns, Origin: envoyOrigin, OriginFields: envoyOriginFields,
	},
	{
		Name: "nginx", Title: "nginx access log",
		Layout: NewLayout(`{remote_addr} {ident} {remote_user} [{time_local}] "{request}" {#status} ` +
			`{#body_bytes_sent} "{http_referer}" "{http_user_agent}"`),
		Columns: []string{
			"time=time_local", "verdict=status", "request.method=method", "request.path=path",
			"request.protocol=protocol", "source.address=remote_addr", "request.useragent=http_user_agent",
			"request.referer=http_referer", "user=remote_user",
		},
		Note: "nginx's log does not show who sent a 429, so each is taken as nginx's own. Unless limit_req_status " +
			"is set, limit_req rejects with 503: to count those, add --column verdict=status:429,503.",
	},
	{
		Name: "litellm", Title: "LiteLLM spend log",
		Marks: []string{"startTime", "endTime", "total_tokens"},
		Columns: []string{
			"time=startTime", "end=endTime", "tokens=total_tokens", "source.address=requester_ip_address",
			"verdict=metadata.error_information.error_code", "verdict=const:admitted",
		},
		Origin: liteLLMOrigin, OriginFields: []string{liteLLMErrorClass},
		JSONFields: []string{"metadata"}, ListKey: "data", RowLimit: 10_000,
		Note: "LiteLLM can be set not to log failed requests. If it was, its rejections are missing here.",
	},
	{
		Name: "azure-llm", Title: "Azure LLM inference trace",
		Marks:   []string{"TIMESTAMP", "ContextTokens", "GeneratedTokens"},
		Columns: []string{"time=TIMESTAMP", "tokens=ContextTokens+GeneratedTokens"},
	},
	{
		Name: "burstgpt", Title: "BurstGPT trace",
		Marks:   []string{"Timestamp", "Request tokens", "Response tokens"},
		Columns: []string{"time=Timestamp:s", "tokens=Request tokens+Response tokens", "latency=Elapsed time:s"},
	},
}

// The second spellings are those of Envoy Gateway's default format.
var envoyColumns = []string{
	"time=start_time", "latency=duration:ms", "verdict=response_code",
	"request.method=method", "request.protocol=protocol",
	"request.path=path", "request.path=x-envoy-origin-path",
	"request.host=authority", "request.host=:authority",
	"request.useragent=user_agent", "request.useragent=user-agent",
	"source.address=downstream_remote_address", "source.address=x_forwarded_for", "source.address=x-forwarded-for",
}

var envoyOriginFields = []string{
	"method", "response_code", "response_flags", "response_code_details", "upstream_host",
}

// envoyOrigin cannot rely on the flag RL, which Kuadrant's 429 does not have.
func envoyOrigin(field func(string) string) Origin {
	code, details := field("response_code"), field("response_code_details")
	hasFlag := func(flag string) bool {
		for set := range strings.SplitSeq(field("response_flags"), ",") {
			if set == flag {
				return true
			}
		}
		return false
	}
	hasUpstream := field("upstream_host") != ""
	switch {
	case field("method") == "" && code == "0":
		return NotHTTP
	case details == "via_upstream", details == "" && hasUpstream && !hasFlag("RL"):
		return Backend
	case hasFlag("NR"), hasFlag("UAEX"):
		return BeforeLimit
	}
	return Gateway
}

const liteLLMErrorClass = "metadata.error_information.error_class"

// liteLLMOrigin knows a provider's 429 by the class that LiteLLM wraps it in. Its own is ProxyRateLimitError.
func liteLLMOrigin(field func(string) string) Origin {
	if field(liteLLMErrorClass) == "RateLimitError" {
		return Backend
	}
	return Gateway
}

// Named returns the format that --format names, or nil.
func Named(name string) *Format {
	for _, f := range Formats {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// WithFields returns the format of a log in JSON or CSV that has these fields, or nil.
func WithFields(fields []string) *Format {
	lacks := func(mark string) bool {
		return !slices.ContainsFunc(fields, func(field string) bool { return strings.EqualFold(field, mark) })
	}
	for _, f := range Formats {
		if f.Marks != nil && !slices.ContainsFunc(f.Marks, lacks) {
			return f
		}
	}
	return nil
}

// WithKeysIn returns the format of a log in JSON whose start has its marks as keys, or nil.
func WithKeysIn(head string) *Format {
	lacks := func(mark string) bool {
		return !strings.Contains(head, `"`+mark+`":`) && !strings.Contains(head, `"`+mark+`" :`)
	}
	for _, f := range Formats {
		if f.Marks != nil && !slices.ContainsFunc(f.Marks, lacks) {
			return f
		}
	}
	return nil
}

// OfText returns the format of the first line that fits a layout, or nil.
// A proxy's own messages may come first, as they do in a container's log.
func OfText(head string) *Format {
	if !strings.Contains(head, `] "`) {
		return nil
	}
	for line := range strings.Lines(head) {
		for _, f := range Formats {
			if f.Layout == nil {
				continue
			}
			if _, fits := f.Layout.Split(strings.TrimSpace(line), nil); fits {
				return f
			}
		}
	}
	return nil
}

// AddressAttribute is the attribute whose value ClientAddress gives.
const AddressAttribute = "source.address"

// ClientAddress returns the last of a list of addresses. In X-Forwarded-For, that is the one that Envoy saw itself.
func ClientAddress(list string) string {
	return strings.TrimSpace(list[strings.LastIndexByte(list, ',')+1:])
}
