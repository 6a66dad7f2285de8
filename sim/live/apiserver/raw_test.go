package apiserver

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ratelab/ratelab/sim/live/internal/fixture"
)

// A rawCall reaches any path of a real server, to prepare a test or to check what a load left.
type rawCall struct {
	method, path, body string
	as                 string // the user to impersonate, if any
}

func (c *Cluster) raw(ctx context.Context, call rawCall) (gjson.Result, error) {
	content := strings.NewReader(call.body)
	request := fixture.Must(http.NewRequestWithContext(ctx, call.method, c.base+call.path, content))
	request.Header.Set("Content-Type", "application/json")
	if call.as != "" {
		request.Header.Set("Impersonate-User", call.as)
		request.Header.Set("Impersonate-Group", Group)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	body := gjson.ParseBytes(fixture.Must(io.ReadAll(response.Body)))
	if response.StatusCode/100 != 2 {
		return body, fmt.Errorf("%s: %s", response.Status, body.Get("message"))
	}
	return body, nil
}

func namespacePath(name string) string { return "/api/v1/namespaces/" + name }
