package main

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/sim/live/connect"
)

// targetFlags are those of the verbs that send real requests.
type targetFlags struct {
	connect.Options
	yes, cleanup bool
}

// bind adds the flags that choose a server and say how to reach it.
func (t *targetFlags) bind(c *cobra.Command) {
	// The verb must be left to clean up after a first interrupt.
	c.Annotations = map[string]string{tidiesUp: "yes"}
	t.Timeout = 30 * time.Second
	flags := c.Flags()
	flags.StringVar(&t.Kubeconfig, "kubeconfig", "", "send to the kube-apiserver of this `file`'s current context")
	flags.StringVar(&t.Context, "context", "", "send to the kube-apiserver of the context with this `name`")
	flags.BoolVarP(&t.yes, "yes", "y", false, "send to a kube-apiserver without asking first")
	flags.BoolVar(&t.cleanup, "cleanup", false,
		"send nothing, and remove what crashed loads and probes left on the kube-apiserver")
	flags.StringVar(&t.URL, "url", "", "send to this HTTP `address`")
	flags.StringVarP(&t.Method, "method", "X", "", "the HTTP `method` (default GET, or POST with a body)")
	flags.StringArrayVarP(&t.Headers, "header", "H", nil,
		"add a `header`, such as 'Authorization: Bearer {{env.API_KEY}}'")
	flags.StringVar(&t.Body, "body", "", "the request's `text`, or @FILE")
	flags.Var(parsedFlag{"statuses", t.addRejectStatuses}, "reject-status",
		"the HTTP statuses that count as rejections, such as 429,503 (default 429)")
	flags.StringVar(&t.CACert, "cacert", "", "trust the authorities in this PEM `file`, in place of the system's")
	flags.BoolVar(&t.Insecure, "insecure", false, "do not verify the endpoint's certificate")
	flags.Var(durationFlag(&t.Timeout), "timeout",
		"how long one request may take, to the end of its response (default 30s)")
	completeWith(c, "method", "GET", "POST", "PUT")
	completeWith(c, "reject-status", "429", "503", "429,503")
	for _, flag := range []string{"context", "url", "header", "timeout"} {
		completeWith(c, flag)
	}
}

func (t *targetFlags) addRejectStatuses(list string) error {
	for text := range strings.SplitSeq(list, ",") {
		status, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || status < http.StatusMultipleChoices || status > 599 {
			return errors.New("write HTTP statuses from 300 to 599, with commas between them, such as 429,503")
		}
		t.RejectStatus = append(t.RejectStatus, status)
	}
	return nil
}
