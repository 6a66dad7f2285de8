package kuadrant

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/secret"
	"github.com/ratelab/ratelab/limiter"
)

var apiKeys = []string{"sk-free-9f86d081884c7d659a2feaa0c55ad015", "sk-paid-b5bb9d8014a0f9b1d61e21e796d78dcc"}

// keyedSenders has a sender for each key, who sends it in several ways, and then the same as a decisions file holds
// them.
func keyedSenders() (original, saved *limiter.Senders) {
	original = &limiter.Senders{Count: len(apiKeys), Columns: map[string]limiter.Column{}, Saved: true}
	saved = &limiter.Senders{Count: len(apiKeys), Columns: map[string]limiter.Column{}, Saved: true}
	for name, value := range map[string]string{
		"request.headers.k": "KEY", "request.headers.authorization": "Bearer KEY",
		"request.headers.cookie":    "a=1; sid=KEY",
		"request.headers.x-api-key": "acme:KEY", "request.headers.x-caller": "acme:KEY",
		"request.path": "/v1/completions?api_key=KEY&n=1", "auth.identity": `{"user": "al", "key": "KEY"}`,
	} {
		column := limiter.Column{IDs: []int32{0, 1}, Field: secret.FieldOf(name)}
		hidden := column
		for sender, key := range apiKeys {
			column.Values = append(column.Values, strings.ReplaceAll(value, "KEY", key))
			shown, _ := column.Value(int32(sender))
			hidden.Values = append(hidden.Values, shown)
		}
		original.Columns[name], saved.Columns[name] = column, hidden
	}
	return original, saved
}

func TestPseudonymsReplayTheSameOrAreRefused(t *testing.T) {
	const same, refused = true, false
	for _, c := range []struct {
		policy  string
		replays bool
	}{
		{withCounter("request.headers['k']"), same},
		{withCounter("request.path"), same},
		{withCounter("request.query"), same},
		{withCounter("request.headers['authorization'].split(' ')[1]"), same},
		{withCounter("request.headers['authorization'].substring(7)"), same},
		{withCounter("request.headers['authorization'].replace('Bearer ', '')"), same},
		{withCounter("request.headers['cookie'].split('sid=')[1]"), same},
		{withCounter("request.query.split('api_key=')[1].split('&')[0]"), same},
		{withCounter("auth.identity.user + '-' + auth.identity.key"), same},
		{withCounter("request.headers['k'].upperAscii()"), same},
		{withPredicate("request.headers['authorization'].startsWith('Bearer ')"), same},
		{withPredicate("request.headers['k'] != '' && request.headers['k'] != 'anonymous'"), same},
		{withPredicate("request.headers['k'] == auth.identity.key"), same},
		{withPredicate("request.path.startsWith('/v1') && !request.path.contains('embeddings')"), same},
		{withPredicate("size(request.headers['k']) > 0"), same},
		{withPredicate("request.headers['authorization'].matches('^Bearer .+')"), same},
		{withPredicate("request.path.matches('^/v[0-9]/(chat|completions)')"), same},
		{withCounter("request.headers['x-caller'].split(':')[1]"), same},

		{withCounter("request.headers['x-api-key'].split(':')[0]"), refused},
		{withCounter("request.headers['k'].substring(0, 20)"), refused},
		{withCounter("request.headers['k'].split('-')[2]"), refused},
		{withCounter("request.headers['authorization'].split('-')[1]"), refused},
		{withPredicate("request.headers['k'] == '" + apiKeys[0] + "'"), refused},
		{withPredicate("request.headers['authorization'] in ['Bearer " + apiKeys[0] + "']"), refused},
		{withPredicate("request.headers['k'].startsWith('sk-free-')"), refused},
		{withPredicate("request.headers['k'].endsWith('015')"), refused},
		{withPredicate("request.headers['k'].matches('^sk-[a-z]+-')"), refused},
		{withPredicate("request.headers['authorization'].startsWith('Bearer sk-free')"), refused},
		{withPredicate("request.path.contains('api_key=sk-free')"), refused},
		{withPredicate("size(request.headers['k']) > 30"), refused},
	} {
		p := mustRead(t, c.policy)
		original, saved := keyedSenders()
		first := mustBind(t, p, original)
		warned := slices.ContainsFunc(first.Findings, func(f limiter.Finding) bool { return f.Rule == "needs-secrets" })
		second, err := p.Bind(saved)
		said := strings.ToLower(fmt.Sprint(first.Limits[0].Keys.Names, first.Findings, err))
		switch {
		case strings.Contains(said, apiKeys[0][8:16]) || strings.Contains(said, apiKeys[1][8:16]):
			t.Errorf("a key got out in %s of\n%s", said, c.policy)
		case warned == c.replays || (err == nil) != c.replays:
			t.Errorf("got warning %t and error %v for\n%s", warned, err, c.policy)
		case err != nil && !strings.Contains(err.Error(), "--show-secrets"):
			t.Errorf("%v does not name the flag", err)
		case err == nil && !slices.Equal(first.Limits[0].Keys.Of, second.Limits[0].Keys.Of):
			t.Errorf("the pseudonyms got other counters under\n%s", c.policy)
		}
	}
}

func TestKeyInAnExpressionStaysOutOfMessages(t *testing.T) {
	const uuid = "123e4567-e89b-42d3-a456-426614174000"
	for _, policy := range []string{
		withPredicate("request.headers['x-api-key'] == '" + uuid + "' && int(request.method) > 0"),
		withPredicate("request.method == 'a' '" + apiKeys[0] + "'"),
		withCounter("request.method == '" + apiKeys[0] + "' ? 'a' : 'b' "),
	} {
		p, diagnostics := read(t, policy)
		said := diagnostics.Error()
		if !diagnostics.Has(diag.Error) {
			said += failureOf(mustBind(t, p, sendersOf(p, "request.method=GET request.headers.x-api-key="+uuid)), 0)
		}
		if len(said) < 20 || strings.Contains(said, uuid) || strings.Contains(said, apiKeys[0]) {
			t.Errorf("got %q", said)
		}
	}
}
