package apiserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/internal/wait"
)

// A call is one request to the API.
type call struct {
	method, path, body string
	as                 string // the user to impersonate, if any
}

func (c *Cluster) roundTrip(ctx context.Context, call call) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, call.method, c.base+call.path, nil)
	if err != nil {
		return nil, err
	}
	live.SetBody(request, call.body)
	request.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}, "User-Agent": {live.UserAgent}}
	if call.method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	if call.as != "" {
		request.Header["Impersonate-User"], request.Header["Impersonate-Group"] = []string{call.as}, []string{Group}
	}
	return c.transport.RoundTrip(request)
}

// A refusal is the server's answer to a call that it did not carry out.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string {
	return strings.TrimSuffix(live.StatusCause(r.status)+": "+r.message, ": ")
}

func refusedWith(err error, statuses ...int) bool {
	r, refused := errors.AsType[*refusal](err)
	return refused && slices.Contains(statuses, r.status)
}

// Calls around the load, unlike those in it, wait out a server that is busy.
const (
	callTimeout  = 75 * time.Second // beyond the server's own minute
	callAttempts = 20
	callBackoff  = 250 * time.Millisecond
)

// do makes a call that is no part of the load, and returns the JSON answer.
func (c *Cluster) do(ctx context.Context, call call) (gjson.Result, error) {
	for attempt := 1; ; attempt++ {
		result, err := c.try(ctx, call)
		busy := refusedWith(err, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusGatewayTimeout)
		if !busy || attempt == callAttempts {
			return result, err
		}
		if err := wait.Sleep(ctx, callBackoff); err != nil {
			return result, err
		}
	}
}

func (c *Cluster) try(ctx context.Context, call call) (gjson.Result, error) {
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var body bytes.Buffer
	response, err := c.roundTrip(limited, call)
	if err == nil {
		defer response.Body.Close()
		_, err = body.ReadFrom(response.Body)
	}
	switch result := gjson.Parse(body.String()); {
	case err != nil && ctx.Err() != nil:
		return result, ctx.Err()
	case err != nil:
		return result, fmt.Errorf("cannot reach %s: %s", c.Server, c.redact(err.Error()))
	case response.StatusCode/100 != 2:
		return result, &refusal{response.StatusCode, c.redact(result.Get("message").String())}
	default:
		return result, nil
	}
}
