package lint_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ratelab/ratelab/limiter/apf/config"
	"github.com/ratelab/ratelab/limiter/apf/lint"
	"github.com/ratelab/ratelab/sim/live/livetest"
)

const admission = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: EventRateLimit
  configuration:
    apiVersion: eventratelimit.admission.k8s.io/v1alpha1
    kind: Configuration
    limits: [{type: Server, qps: 100, burst: 100}]
`

type apiServer struct {
	url    string
	client *http.Client
}

func startServer(t *testing.T) apiServer {
	file := filepath.Join(t.TempDir(), "admission.yaml")
	must(t, os.WriteFile(file, []byte(admission), 0o600))
	server, err := livetest.StartAPIServer(t, file)
	must(t, err)
	access, err := clientcmd.BuildConfigFromFlags("", server.Kubeconfig)
	must(t, err)
	client, err := rest.HTTPClientFor(access)
	must(t, err)
	return apiServer{server.URL, client}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s apiServer) send(t *testing.T, method, path, body string) (int, []byte) {
	request, err := http.NewRequestWithContext(t.Context(), method, s.url+path, strings.NewReader(body))
	must(t, err)
	request.Header.Set("Content-Type", "application/yaml")
	response, err := s.client.Do(request)
	must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, answer
}

// dryRun creates the object, or updates it if the server has one of its name.
func (s apiServer) dryRun(t *testing.T, o config.Object, text string) (int, []byte) {
	const query = "?dryRun=All&fieldValidation=Strict"
	collection := "/apis/" + o.Version() + "/" + strings.ToLower(o.Kind()) + "s"
	if slices.ContainsFunc(config.Stock(), func(stock config.Object) bool { return stock.ID() == o.ID() }) {
		return s.send(t, http.MethodPut, collection+"/"+o.Meta().Name+query, text)
	}
	return s.send(t, http.MethodPost, collection+query, text)
}

func TestAgainstRealServer(t *testing.T) {
	server := startServer(t)

	t.Run("its own objects are clean", func(t *testing.T) {
		for _, resource := range []string{"flowschemas", "prioritylevelconfigurations"} {
			_, list := server.send(t, http.MethodGet, "/apis/"+config.APIVersion+"/"+resource, "")
			if problems := lint.Check(read(t, string(list))); problems != nil {
				t.Errorf("%+v", problems)
			}
		}
	})

	t.Run("it refuses the same, in the same words", func(t *testing.T) {
		for _, c := range validity {
			objects := read(t, c.text)
			problems := errorsOf(objects)
			code, answer := server.dryRun(t, objects[0], c.text)
			switch accepted := code < http.StatusMultipleChoices; {
			case accepted != (len(problems) == 0):
				t.Errorf("the server says %d %s\nlint says %+v\n%s", code, answer, problems, c.text)
			case accepted:
				checkDefaults(t, objects[0], answer)
			default:
				checkWords(t, problems, answer)
			}
		}
	})
}

func checkDefaults(t *testing.T, sent config.Object, answer []byte) {
	stored := read(t, string(answer))[0]
	if stored.Level != nil && stored.Level.Spec.Type == "Exempt" && stored.Level.Spec.Exempt == nil {
		return // the server fills this in on its next pass over the stock objects
	}
	got := sent.WithDefaults()
	if got.Schema != nil && !equality.Semantic.DeepEqual(got.Schema.Spec, stored.Schema.Spec) ||
		got.Level != nil && !equality.Semantic.DeepEqual(got.Level.Spec, stored.Level.Spec) {
		t.Errorf("with defaults: %v %v\nthe server has %s", got.Schema, got.Level, answer)
	}
}

func checkWords(t *testing.T, problems []lint.Problem, answer []byte) {
	var status metav1.Status
	must(t, json.Unmarshal(answer, &status))
	if status.Reason != metav1.StatusReasonInvalid {
		// It could not decode the object, and stopped there.
		if !strings.Contains(status.Message, problems[0].Server) {
			t.Errorf("the server says %q, and lint %q", status.Message, problems[0].Server)
		}
		return
	}
	if len(status.Details.Causes) != len(problems) {
		t.Errorf("the server says %q, and lint %+v", status.Message, problems)
	}
	for _, cause := range status.Details.Causes {
		words := cause.Field + ": " + cause.Message
		// Lint leaves out a value that is a whole struct.
		if start, end := strings.Index(words, ": {"), strings.LastIndex(words, "}: "); start >= 0 && end > start {
			words = words[:start] + words[end+1:]
		}
		if !slices.ContainsFunc(problems, func(p lint.Problem) bool { return p.Server == words }) {
			t.Errorf("the server says %q, and lint %+v", words, problems)
		}
	}
}
