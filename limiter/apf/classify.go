package apf

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf/config"
	"github.com/ratelab/ratelab/limiter/apf/engine"
	"github.com/ratelab/ratelab/limiter/apf/match"
	"github.com/ratelab/ratelab/limiter/apf/work"
)

// Attributes returns the attributes of a sender that Classify reads. Any of them may be unset.
func Attributes() []string {
	return []string{"user", "groups", "verb", "resource", "namespace", "seats", "name", "query", "watchers"}
}

// A Server holds what decides the cost and the patience of a request, besides the config.
type Server struct {
	Storage        work.Storage
	RequestTimeout time.Duration // its --request-timeout; 0 is the default, one minute
}

// Classify returns the schema, level, flow and cost of each sender's requests, by Event.Sender.
func Classify(c *config.Config, senders *limiter.Senders, server Server) ([]engine.Class, error) {
	classes := make([]engine.Class, senders.Count)
	for i := range classes {
		r, seats, err := readSender(senders, i)
		if err != nil {
			return nil, err
		}
		if r.Bypasses() {
			classes[i] = engine.Class{Schema: engine.Bypass, Level: engine.Bypass}
			continue
		}
		index := match.First(c.Schemas, &r.Request)
		if index < 0 {
			return nil, fmt.Errorf("no FlowSchema matches a %q request, which means that catch-all was changed", r.Verb)
		}
		schema := c.Schemas[index]
		classes[i] = engine.Class{
			Schema: index, Level: schema.Level, Flow: match.Flow(schema.FlowSchema, &r.Request),
			Work: work.Estimate{Seats: seats}, WaitLimit: server.waitLimit(&r),
		}
		if seats == 0 {
			classes[i].Work = server.Storage.Estimate(&r, c.Levels[schema.Level].RequestSeats)
		}
	}
	return classes, nil
}

// waitLimit is a quarter of the request's timeout, which a client can shorten for anything but a watch.
func (s Server) waitLimit(r *work.Request) time.Duration {
	timeout := cmp.Or(s.RequestTimeout, time.Minute)
	if asked, err := time.ParseDuration(r.Query.Get("timeout")); err == nil && asked > 0 && r.Verb != "watch" {
		timeout = min(timeout, asked)
	}
	return min(timeout/4, time.Minute)
}

// readSender returns a sender's request, and the seats that it states in place of an estimate, or 0.
func readSender(senders *limiter.Senders, sender int) (r work.Request, seats int, err error) {
	get := func(attribute string) string { return rawValue(senders, attribute, sender) }
	var groups []string
	for group := range strings.SplitSeq(get("groups"), ";") {
		if name := strings.TrimSpace(group); name != "" {
			groups = append(groups, name)
		}
	}
	r.User, r.Namespace, r.Name = get("user"), get("namespace"), get("name")
	r.Groups = match.Groups(r.User, groups)
	r.Verb = strings.ToLower(strings.TrimSpace(get("verb")))
	r.SetTarget(strings.TrimSpace(get("resource")))
	r.Query = parseQuery(get("query"))

	r.Watchers, err = readCount("watchers", get("watchers"), 0, work.UnknownWatchers)
	if err != nil {
		return r, 0, err
	}
	seats, err = readCount("seats", get("seats"), 1, 0)
	return r, seats, err
}

// rawValue is not for output. Column.Value would give pseudonyms, which match no rule and hash to other queues.
func rawValue(senders *limiter.Senders, attribute string, sender int) string {
	column := senders.Columns[attribute]
	if column.IDs == nil || column.IDs[sender] == limiter.Unset {
		return ""
	}
	return column.Values[column.IDs[sender]]
}

func readCount(attribute, text string, least, ifEmpty int) (int, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return ifEmpty, nil
	}
	n, err := strconv.ParseFloat(text, 64) // spreadsheets write 3 as 3.0
	if err != nil || n != math.Trunc(n) || n < float64(least) || n > config.MaxSeats {
		return 0, fmt.Errorf("%s is %.20q, but must be empty or a whole number from %d to %d",
			attribute, text, least, config.MaxSeats)
	}
	return int(n), nil
}

// Reduce returns a query that gives a request the same class as its own name and query do. A reader of logs
// stores it in their place; otherwise nearly every request would be a sender of its own.
func Reduce(verb, name, query string) string {
	// For most requests only the timeout counts, and with nothing escaped it can be found without parsing.
	if verb != "list" && verb != "watch" && !strings.ContainsAny(query, "%;?") {
		for pair := range strings.SplitSeq(query, "&") {
			if key, _, _ := strings.Cut(pair, "="); key == "timeout" {
				return pair
			}
		}
		return ""
	}
	r := work.Request{Request: match.Request{Verb: verb}, Name: name, Query: parseQuery(query)}
	reduced := r.Reduced()
	if timeout := r.Query.Get("timeout"); timeout != "" && verb != "watch" {
		reduced.Set("timeout", timeout)
	}
	return reduced.Encode()
}

// parseQuery keeps the pairs that parse, as a server does.
func parseQuery(query string) url.Values {
	values, _ := url.ParseQuery(strings.TrimPrefix(query, "?"))
	return values
}
