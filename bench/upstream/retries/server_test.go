package retries

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/client"
)

// A rule says whether a server admits a request at a time, and if not, what Retry-After it sends.
type rule func(at time.Duration) (admitted bool, retryAfter time.Duration)

// A history is what a server and its clients saw.
type history struct {
	attempts []time.Duration
	failures int64
}

// A server is a transport that answers by a rule. Nothing is ever dialled.
type server struct {
	rule  rule
	start time.Time

	mu sync.Mutex
	history
}

func (s *server) RoundTrip(*http.Request) (*http.Response, error) {
	s.mu.Lock()
	at := time.Since(s.start)
	s.attempts = append(s.attempts, at)
	admitted, retryAfter := s.rule(at)
	s.mu.Unlock()

	response := &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(strings.NewReader("{}")),
	}
	if admitted {
		time.Sleep(latency)
		return response, nil
	}
	time.Sleep(client.RejectionTime)
	response.StatusCode = http.StatusTooManyRequests
	if retryAfter > 0 {
		response.Header.Set("Retry-After", strconv.Itoa(int(retryAfter/time.Second)))
	}
	return response, nil
}

// A library opens a real client, and returns a function that makes one call through it.
type library func(t *testing.T, transport http.RoundTripper) (call func() error)

func openAI(options ...option.RequestOption) library {
	return func(t *testing.T, transport http.RoundTripper) func() error {
		sdk := openai.NewClient(append([]option.RequestOption{
			option.WithBaseURL("https://127.0.0.1/"), option.WithAPIKey("none"),
			option.WithHTTPClient(&http.Client{Transport: transport}),
		}, options...)...)
		return func() error {
			_, err := sdk.Chat.Completions.New(t.Context(), openai.ChatCompletionNewParams{Model: "any"})
			return err
		}
	}
}

func clientGo(qps float32, burst int) library {
	return func(t *testing.T, transport http.RoundTripper) func() error {
		config := &rest.Config{Host: "http://127.0.0.1", Transport: transport, QPS: qps, Burst: burst}
		core, err := corev1client.NewForConfig(config)
		if err != nil {
			t.Fatal(err)
		}
		return func() error {
			_, err := core.Pods("default").Get(t.Context(), "pod", metav1.GetOptions{})
			return err
		}
	}
}

// throughLibrary sends a one-stream traffic through a real client, on a virtual clock.
func throughLibrary(t *testing.T, made *sim.Traffic, open library, decide rule) history {
	s := &server{rule: decide}
	synctest.Test(t, func(t *testing.T) {
		s.start = time.Now()
		call := open(t, s)
		send := func() {
			if call() != nil {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.failures++
			}
		}
		var running sync.WaitGroup
		if workers := made.Clients.Streams[0].Workers; workers != nil {
			for range workers.Count {
				running.Go(func() {
					for time.Since(s.start) < workers.Stop {
						send()
					}
				})
			}
		}
		for event := range (&sim.Traffic{Open: made.Clients.Emitted}).Events {
			time.Sleep(event.At - time.Since(s.start))
			running.Go(send)
		}
		running.Wait()
	})
	return s.history
}

// throughRatelab sends the traffic through ratelab's model of its client.
func throughRatelab(t *testing.T, made *sim.Traffic, decide rule) history {
	s := &ruleStepper{rule: decide}
	binding := &limiter.Binding{
		Kind:    &limiter.Kind{},
		Stepper: &limiter.StepperSpec{New: func(int, time.Time) limiter.Stepper { return s }},
	}
	outcome, err := client.Follow(t.Context(), made, limiter.Faults{}, binding)
	if err != nil {
		t.Fatal(err)
	}
	return history{s.attempts, outcome.Flows[0].Lost()}
}

// A ruleStepper is a limiter.Stepper that answers by a rule.
type ruleStepper struct {
	rule     rule
	attempts []time.Duration
	made     []limiter.Decision
}

func (s *ruleStepper) Arrive(id int32, event *limiter.Event) {
	s.attempts = append(s.attempts, event.At)
	admitted, retryAfter := s.rule(event.At)
	decision := limiter.Decision{At: event.At, ID: id, RetryAfter: retryAfter}
	if admitted {
		decision.Limit = limiter.NotRejected
	}
	s.made = append(s.made, decision)
}

func (s *ruleStepper) Decisions() (made []limiter.Decision) {
	made, s.made = s.made, nil
	return made
}

func (*ruleStepper) Next() time.Duration    { return limiter.Forever }
func (*ruleStepper) Advance(time.Duration)  {}
func (*ruleStepper) ClearStats()            {}
func (*ruleStepper) Stats() []limiter.Stats { return nil }
