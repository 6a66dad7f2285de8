package limitador

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/corpustest"
	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
	"github.com/ratelab/ratelab/limiter/kuadrant/rustcel"
)

// An expression is a predicate or a counter, and the requests to try it on.
type expression struct {
	text      string
	predicate bool
	requests  []map[string]string
}

var sampleRequests = []map[string]string{
	{
		"request.method": "GET", "request.path": "/m1/chat", "request.size": "2", "request.referer": "a,b",
		"request.headers.x-team": "a", "auth.identity.userid": "alice", "auth.identity.org": "red",
		"auth.identity.claims": `{"admin":true,"level":1,"name":"42","groups":["a","2"],"quota":{"a":3}}`,
	},
	{
		"request.method": "POST", "request.path": "/é/日本/😀/a", "request.size": "0",
		"request.headers.x-team": "Équipe", "auth.identity.userid": "\u00a0zoë\u2003",
		"auth.identity.claims": `{"admin":false,"level":2.5,"name":null,"groups":["é",1],"quota":{}}`,
	},
	{"request.method": "GET", "request.path": "/", "auth.identity.claims": "{}"},
}

// plainAttribute finds the attributes that the gateway asks Envoy for. The last group is set if a call ends the path.
var plainAttribute = regexp.MustCompile(`\b((?:request|source|destination|connection)(?:\.\w+)+)(\()?`)

// variables returns what the gateway hands to CEL, where a plain attribute that is absent is null.
func (e expression) variables(attributes map[string]string) object {
	root := object{"request": object{"headers": object{}}, "auth": object{"identity": object{}}}
	put := func(path []string, value any) {
		node := root
		for _, key := range path[:len(path)-1] {
			if _, taken := node[key]; !taken {
				node[key] = object{}
			}
			child, ok := node[key].(object)
			if !ok {
				return
			}
			node = child
		}
		if _, taken := node[path[len(path)-1]]; !taken {
			node[path[len(path)-1]] = value
		}
	}
	for name, text := range attributes {
		var value any = text
		if slices.Contains([]string{"request.size", "source.port", "auth.identity.claims"}, name) {
			value = json.RawMessage(text)
		}
		put(strings.Split(name, "."), value)
	}
	for _, match := range plainAttribute.FindAllStringSubmatch(e.text, -1) {
		path := strings.Split(match[1], ".")
		path = path[:len(path)-len(match[2])]
		if !slices.Contains(path, "headers") {
			put(path, nil)
		}
	}
	return root
}

func (e expression) question() object {
	var requests []object
	for _, attributes := range e.requests {
		requests = append(requests, e.variables(attributes))
	}
	if e.predicate {
		return object{"expression": e.text, "requests": requests}
	}
	return object{"expression": "string(" + e.text + ")", "requests": requests} // as kuadrant-operator writes it
}

// read returns a policy that uses the expression, or nil if lint finds an error in it.
func (e expression) read(t *testing.T) *kuadrant.Policies {
	l := object{"rates": []object{{"limit": 1, "window": "1m"}}}
	if e.predicate {
		l["when"] = []object{{"predicate": e.text}}
	} else {
		l["counters"] = []object{{"expression": e.text}}
	}
	policies, diagnostics := kuadrant.Read([]kuadrant.Document{gatewayPolicy(t, policy.TokenKind, object{"a": l})})
	if diagnostics.Has(diag.Error) {
		return nil
	}
	return policies
}

// predict returns ratelab's outcome, in the harness's words.
func (e expression) predict(t *testing.T, policies *kuadrant.Policies, attributes map[string]string) string {
	binding, err := policies.Bind(sendersOf(attributes))
	if errors.Is(err, expr.ErrGatewayCrashes) {
		return "crashes"
	}
	must(t, err)
	keys := binding.Limits[0].Keys
	switch key := keys.Of[0]; {
	case key == limiter.Unmetered:
		return "fails"
	case e.predicate:
		return strconv.FormatBool(key != limiter.NotCovered)
	default:
		return "text " + keys.Names[key]
	}
}

// compare holds ratelab against the gateway's CEL, and counts the outcomes that agree by their first word.
func compare(t *testing.T, expressions []expression) map[string]int {
	var questions []object
	for _, e := range expressions {
		questions = append(questions, e.question())
	}
	agreed := map[string]int{}
	for i, outcomes := range ask[[]string](t, "Evaluate", questions) {
		e := expressions[i]
		policies := e.read(t)
		if policies == nil {
			agreed["left out"]++
			continue
		}
		for request, want := range outcomes {
			if e.predicate && strings.HasPrefix(want, "text ") {
				want = "fails"
			}
			if got := e.predict(t, policies, e.requests[request]); got != want {
				t.Errorf("%s on request %d: ratelab %q, the gateway %q", e.text, request, got, want)
				break
			}
			agreed[strings.Fields(want)[0]]++
		}
	}
	t.Logf("%d expressions: %v", len(expressions), agreed)
	return agreed
}

func TestSeededExpressions(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	var expressions []expression
	for seen := map[string]bool{}; len(expressions) < 5000; {
		kind := pick(r, "B", "B", "S", "N")
		text := generate(r, kind, 1+r.IntN(3))
		// A counter escapes the operator's type check, so it takes the conditions that a predicate cannot.
		predicate := kind == "B" && (r.IntN(2) == 0 || strings.Contains(text, `\`))
		if kind == "B" && !predicate {
			text += " ? 'yes' : 'no'"
		}
		if !seen[text] {
			seen[text], expressions = true, append(expressions, expression{text, predicate, sampleRequests})
		}
	}
	agreed := compare(t, expressions)
	if min(agreed["true"], agreed["false"], agreed["text"], agreed["fails"]) < 300 || agreed["left out"] > 1000 {
		t.Error("too few expressions reach each outcome")
	}
}

func TestCorpusExpressions(t *testing.T) {
	corpus := corpustest.Dir(t)
	data, err := os.ReadFile(filepath.Join(corpus, "kuadrant", "vectors.json"))
	must(t, err)
	var vectors []struct {
		Policy   string
		Requests []struct{ Attributes map[string]string }
	}
	must(t, json.Unmarshal(data, &vectors))
	var expressions []expression
	for _, vector := range vectors {
		var requests []map[string]string
		for _, request := range vector.Requests {
			requests = append(requests, request.Attributes)
		}
		expressions = append(expressions, expressionsIn(t, vector.Policy, requests)...)
	}
	files, err := filepath.Glob(filepath.Join(corpus, "kuadrant", "policies", "*.yaml"))
	must(t, err)
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		expressions = append(expressions, expressionsIn(t, string(data), nil)...)
	}
	if agreed := compare(t, expressions); agreed["true"] == 0 || agreed["left out"] > len(expressions)/10 {
		t.Error("too few expressions were compared")
	}
}

var (
	quoted    = regexp.MustCompile(`['"]([^'"]*)['"]`)
	attribute = regexp.MustCompile(`auth\.identity\.\w+|request\.(path|method)`)
)

// expressionsIn finds the expressions of some policies. Each is also tried on the texts that are written in it.
func expressionsIn(t *testing.T, policies string, requests []map[string]string) []expression {
	var found []expression
	var walk func(*yaml.Node)
	walk = func(node *yaml.Node) {
		for i, child := range node.Content {
			walk(child)
			if node.Kind != yaml.MappingNode || i%2 == 1 || child.Value != "predicate" && child.Value != "expression" {
				continue
			}
			text := strings.TrimSpace(node.Content[i+1].Value)
			e := expression{text, child.Value == "predicate", slices.Concat(requests, sampleRequests)}
			for _, literal := range quoted.FindAllStringSubmatch(text, -1) {
				request := maps.Clone(sampleRequests[0])
				for _, name := range attribute.FindAllString(text, -1) {
					request[name] = literal[1]
				}
				e.requests = append(e.requests, request)
			}
			// A double quote in a counter breaks Limitador's limits file, whatever the gateway makes of it.
			if e.predicate || !strings.Contains(text, `"`) {
				found = append(found, e)
			}
		}
	}
	for decoder := yaml.NewDecoder(strings.NewReader(policies)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return found
		}
		must(t, err)
		walk(&document)
	}
}

func TestFieldsOfABodyHaveRustsTypes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	var texts []string
	var questions []object
	for range 3000 {
		text := ""
		for range 1 + r.IntN(3) {
			text += pick(r, "+", "-", "0", "7", ".", "e", "E", "999", "9223372036854775808", "0x", "p", "_", " ",
				"inf", "Infinity", "NaN", "gpt")
		}
		texts, questions = append(texts, text), append(questions, object{"text": text})
	}
	for i, want := range ask[string](t, "Body", questions) {
		if got := rustcel.BodyValue(texts[i]).Type().TypeName(); got != want {
			t.Errorf("%q is a %s, and a %s in Rust", texts[i], got, want)
		}
	}
}
