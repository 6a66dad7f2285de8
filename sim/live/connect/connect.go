// Package connect opens the server that a user's flags name, for any verb that sends real requests.
package connect

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/client-go/util/cert"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/apiserver"
	"github.com/ratelab/ratelab/sim/live/endpoint"
)

// Options name a kube-apiserver, or else an HTTP endpoint and the request to send to it.
type Options struct {
	Kubeconfig, Context string

	URL, Method  string
	Headers      []string
	Body         string // or @FILE
	CACert       string
	Insecure     bool
	RejectStatus []int // the statuses that count as rejections; none means 429

	Timeout time.Duration // for each request, to the end of its response
}

// A Server is a kube-apiserver or an HTTP endpoint. Its methods are called in the order Prepare, SetUp, Close.
type Server struct {
	Address string             // its scheme and host; for an endpoint, Prepare sets it
	Inputs  []string           // the files that were read to reach it
	Cluster *apiserver.Cluster // nil for an endpoint
	Sandbox *apiserver.Sandbox // Prepare sets it; nil for an endpoint

	timeout  time.Duration
	request  *endpoint.Request
	endpoint *endpoint.Endpoint
}

// Open checks the options and reads the files that they name. It sends nothing.
func Open(o Options) (*Server, error) {
	needsURL := o.Method+o.Body+o.CACert != "" || o.Insecure || len(o.Headers)+len(o.RejectStatus) > 0
	switch {
	case o.URL == "" && needsURL:
		return nil, errors.New("--method, --header, --body, --cacert, --insecure and --reject-status go with --url")
	case o.URL == "":
		return openCluster(o)
	case o.Kubeconfig+o.Context != "":
		return nil, errors.New("requests go to one target: give --url, or --kubeconfig and --context, not both")
	}
	return openEndpoint(o)
}

func openCluster(o Options) (*Server, error) {
	cluster, err := apiserver.Connect(o.Kubeconfig, o.Context)
	if err != nil {
		return nil, err
	}
	return &Server{Address: cluster.Server, Cluster: cluster, Inputs: cluster.Files}, nil
}

func openEndpoint(o Options) (s *Server, err error) {
	s = &Server{timeout: o.Timeout}
	if len(o.Body) > 1 && o.Body[0] == '@' {
		s.Inputs = []string{o.Body[1:]}
		o.Body, err = readBody(s.Inputs[0])
		if err != nil {
			return nil, fmt.Errorf("--body: %w", err)
		}
	}
	s.request, err = endpoint.ParseRequest(o.Method, o.URL, o.Headers, o.Body)
	if err != nil {
		return nil, err
	}
	s.request.RejectStatus = o.RejectStatus
	s.request.TLS = &tls.Config{InsecureSkipVerify: o.Insecure}
	if o.CACert != "" {
		s.Inputs = append(s.Inputs, o.CACert)
		s.request.TLS.RootCAs, err = cert.NewPool(o.CACert)
		if err != nil {
			return nil, fmt.Errorf("--cacert: %w", err)
		}
	}
	return s, nil
}

// readBody gives a file's text without the byte order mark that an editor may have added.
func readBody(path string) (string, error) {
	data, err := config.ReadFile(path, nil)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return string(data), err
}

// Reads reports whether the requests are filled in from an attribute.
func (s *Server) Reads(attribute string) bool { return s.request != nil && s.request.Reads(attribute) }

// Prepare works out the request of each of a schedule's senders. It sends nothing.
func (s *Server) Prepare(schedule *live.Schedule) (err error) {
	if s.Cluster != nil {
		s.Sandbox, err = apiserver.NewSandbox(s.Cluster, schedule)
		return err
	}
	s.endpoint, err = endpoint.New(s.request, schedule, s.timeout)
	if err != nil {
		return err
	}
	s.Address = s.endpoint.Server
	return nil
}

// DescribeCluster says, for a user to approve, which kube-apiserver is meant, what is
// done to it, and what is made on it.
func (s *Server) DescribeCluster(action string) []string {
	namespaces := words.Count(int64(s.Sandbox.Namespaces), "namespace")
	return []string{
		fmt.Sprintf("Server:  %s (context %s)", s.Address, s.Cluster.Context),
		action,
		fmt.Sprintf("Creates: %s named %s-N, removed afterwards", namespaces, s.Sandbox.Name),
	}
}

// SetUp creates what the requests need on the server. Close must follow, even after an error.
func (s *Server) SetUp(ctx context.Context) (live.Target, error) {
	if s.Sandbox == nil {
		return s.endpoint, nil
	}
	return s.Sandbox, s.Sandbox.Build(ctx)
}

// Close removes all that SetUp and the requests created, even though the context has ended.
func (s *Server) Close(ctx context.Context) error {
	if s.Sandbox == nil {
		s.endpoint.Close()
		return nil
	}
	if err := s.Sandbox.Remove(context.WithoutCancel(ctx)); err != nil {
		return diag.Failure(fmt.Sprintf("the namespaces %s-N may still be there: %v\n"+
			"  fix: run `ratelab load --cleanup` with the same --kubeconfig and --context", s.Sandbox.Name, err))
	}
	return nil
}
