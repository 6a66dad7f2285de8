package live

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one auth-provider that kubectl still has
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ratelab/ratelab/limiter"
)

// A Cluster is a connection to a kube-apiserver. It uses client-go's transport
// without its REST client, so nothing throttles or retries a load's requests.
type Cluster struct {
	Server  string // its scheme and host
	Context string

	base      string
	transport http.RoundTripper
	secrets   []string
}

// Connect reads a kubeconfig, and sends nothing. The file or the context must be named.
func Connect(kubeconfig, contextName string) (*Cluster, error) {
	if kubeconfig == "" && contextName == "" {
		return nil, errors.New("name the server to load: ratelab never uses the current context unasked\n" +
			"  fix: give --kubeconfig FILE or --context NAME for a kube-apiserver, or --url for any HTTP endpoint")
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	source := strings.Join(rules.GetLoadingPrecedence(), ", ")
	file, err := rules.Load()
	if err != nil {
		return nil, unreadableKubeconfig(source, err)
	}
	c := &Cluster{Context: cmp.Or(contextName, file.CurrentContext)}
	if file.Contexts[c.Context] == nil {
		return nil, unknownContext(source, c.Context, slices.Sorted(maps.Keys(file.Contexts)))
	}
	for _, cluster := range file.Clusters {
		c.secrets = append(c.secrets, cluster.ProxyURL)
		if strings.ContainsAny(cluster.Server, "@?") {
			c.secrets = append(c.secrets, cluster.Server)
		}
	}
	// Unlike the deferred loader, this one never falls back to the cluster that it runs in.
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, c.Context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err == nil {
		err = c.configure(config)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: context %q: %s", source, c.Context, c.redact(err.Error()))
	}
	return c, nil
}

func (c *Cluster) configure(config *rest.Config) error {
	c.secrets = append(c.secrets, strings.TrimSpace(config.BearerToken), config.Password)
	if config.AuthProvider != nil {
		for _, key := range []string{"client-secret", "id-token", "refresh-token"} {
			c.secrets = append(c.secrets, config.AuthProvider.Config[key])
		}
	}
	config.UserAgent, config.DisableCompression = userAgent, true
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return err
	}
	c.Server = origin(server)
	c.base = c.Server + strings.TrimSuffix(server.EscapedPath(), "/")
	c.transport, err = rest.TransportFor(config)
	return err
}

// unreadableKubeconfig keeps only the line from a decoder's message, which may quote a credential.
func unreadableKubeconfig(source string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: there is no such kubeconfig", source)
	}
	if cause := regexp.MustCompile(`permission denied|is a directory|line \d+`).FindString(err.Error()); cause != "" {
		source += ": " + cause
	}
	return fmt.Errorf("%s: this cannot be read as a kubeconfig\n  fix: `kubectl config view` gives the details, which may quote a credential", source)
}

func unknownContext(source, name string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("%s: no context is defined here\n  fix: give --kubeconfig the file that kubectl uses for the cluster", source)
	}
	nearest, _ := limiter.Nearest(name, known)
	if name == "" {
		return fmt.Errorf("%s: there is no current context\n  fix: choose one with --context, such as %q", source, nearest)
	}
	return fmt.Errorf("%s: there is no context %q\n  fix: choose one with --context; the nearest is %q", source, name, nearest)
}

// redact makes someone else's words fit to print.
func (c *Cluster) redact(text string) string {
	for _, secret := range c.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, Redacted)
		}
	}
	// A plugin's token is not among the secrets, but a proxy that echoes it echoes the header.
	return limiter.Printable(regexp.MustCompile(`(?i)\b(bearer|basic) \S{8,}`).ReplaceAllString(text, "$1 "+Redacted))
}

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
	setBody(request, call.body)
	request.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}, "User-Agent": {userAgent}}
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
	return strings.TrimSuffix(statusCause(r.status)+": "+r.message, ": ")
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
		if err := pause(ctx, callBackoff); err != nil {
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
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		return result, fmt.Errorf("cannot reach %s: %s", c.Server, c.redact(err.Error()))
	case response.StatusCode/100 != 2:
		return result, &refusal{response.StatusCode, c.redact(result.Get("message").String())}
	default:
		return result, nil
	}
}
