// Package apiserver makes a kube-apiserver the target of a load.
package apiserver

import (
	"cmp"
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

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/dynamic"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one auth-provider that kubectl still has
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/transport"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/live"
)

// connectionTimeout does not follow the load's timeout, since a short one must not fail the clean-up.
const connectionTimeout = 15 * time.Second

// A Cluster is a connection to a kube-apiserver.
type Cluster struct {
	Server  string // its scheme and host
	Context string
	Files   []string // the kubeconfigs

	base         string            // the server's URL, with any path prefix
	transport    http.RoundTripper // signs in, and neither throttles nor retries; a load's events go straight to it
	client       dynamic.Interface // for set-up and clean-up
	impersonates bool              // the kubeconfig's user acts as another
	secrets      []string
}

// Connect reads a kubeconfig, and sends nothing. The file or the context must be named.
func Connect(kubeconfig, contextName string) (*Cluster, error) {
	if kubeconfig == "" && contextName == "" {
		return nil, errors.New("name the server to send to: ratelab never uses the current context unasked\n" +
			"  fix: give --kubeconfig FILE or --context NAME for a kube-apiserver, or --url for any HTTP endpoint")
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	source := strings.Join(rules.GetLoadingPrecedence(), ", ")
	file, err := rules.Load()
	if err != nil {
		return nil, unreadableKubeconfig(source, err)
	}
	c := &Cluster{Context: cmp.Or(contextName, file.CurrentContext), Files: rules.GetLoadingPrecedence()}
	chosen := file.Contexts[c.Context]
	if chosen == nil {
		return nil, unknownContext(source, c.Context, slices.Sorted(maps.Keys(file.Contexts)))
	}
	c.secrets = secretsOf(file.Clusters[chosen.Cluster], file.AuthInfos[chosen.AuthInfo])
	// Unlike the deferred loader, this one never falls back to the cluster that it runs in.
	loader := clientcmd.NewNonInteractiveClientConfig(*file, c.Context, &clientcmd.ConfigOverrides{}, rules)
	config, err := loader.ClientConfig()
	if err == nil {
		err = c.configure(config)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: context %q: %s", source, c.Context, c.redact(err.Error()))
	}
	return c, nil
}

func (c *Cluster) configure(config *rest.Config) error {
	c.secrets = append(c.secrets, strings.TrimSpace(config.BearerToken)) // it may have come from a tokenFile
	// client-go takes no as-groups or as-uid without a user.
	c.impersonates = config.Impersonate.UserName != ""
	config.UserAgent = live.UserAgent
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return err
	}
	c.Server = live.Origin(server)
	c.base = c.Server + strings.TrimSuffix(server.EscapedPath(), "/")
	c.transport, err = newTransport(config, server)
	if err != nil {
		return err
	}
	c.client, err = c.newClient(c.transport)
	return err
}

// newTransport puts client-go's credentials around a load's transport. client-go's own has no bound on a response.
func newTransport(config *rest.Config, server *url.URL) (http.RoundTripper, error) {
	settings, err := config.TransportConfig()
	if err != nil {
		return nil, err
	}
	options := live.TransportOptions{Timeout: connectionTimeout}
	options.TLS, err = transport.TLSConfigFor(settings)
	if err != nil {
		return nil, err
	}
	proxyFor := settings.Proxy
	if proxyFor == nil {
		proxyFor = utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
	}
	options.Proxy, err = proxyFor(&http.Request{URL: server})
	if err != nil {
		return nil, errors.New("the proxy that the environment names is not a valid address")
	}
	if settings.DialHolder != nil { // a plugin's, which hangs up when it renews a certificate
		options.Dial = settings.DialHolder.Dial
	}
	return transport.HTTPWrappersForConfig(settings, live.NewTransport(options))
}

// secretsOf lists what client-go's errors, or a server's, might repeat.
func secretsOf(cluster *api.Cluster, user *api.AuthInfo) (secrets []string) {
	if cluster != nil {
		secrets = append(secrets, cluster.ProxyURL)
		if strings.ContainsAny(cluster.Server, "@?") {
			secrets = append(secrets, cluster.Server)
		}
	}
	if user != nil {
		secrets = append(secrets, user.Token, user.Password)
		if user.AuthProvider != nil {
			settings := user.AuthProvider.Config
			secrets = append(secrets, settings["client-secret"], settings["id-token"], settings["refresh-token"])
		}
	}
	return secrets
}

// unreadableKubeconfig keeps only the line from a decoder's message, which may quote a credential.
func unreadableKubeconfig(source string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: there is no such kubeconfig", source)
	}
	if cause := regexp.MustCompile(`permission denied|is a directory|line \d+`).FindString(err.Error()); cause != "" {
		source += ": " + cause
	}
	return fmt.Errorf("%s: this cannot be read as a kubeconfig\n"+
		"  fix: `kubectl config view` gives the details, which may quote a credential", source)
}

func unknownContext(source, name string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("%s: no context is defined here\n"+
			"  fix: give --kubeconfig the file that kubectl uses for the cluster", source)
	}
	nearest, _ := diag.Nearest(name, known)
	if name == "" {
		return fmt.Errorf("%s: there is no current context\n  fix: choose one with --context, such as %q",
			source, nearest)
	}
	return fmt.Errorf("%s: there is no context %q\n  fix: choose one with --context; the nearest is %q",
		source, name, nearest)
}

// redact makes someone else's words fit to print.
func (c *Cluster) redact(text string) string {
	for _, secret := range c.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, live.Redacted)
		}
	}
	// A plugin's token is not among the secrets, but a proxy that echoes it echoes the header.
	text = regexp.MustCompile(`(?i)\b(bearer|basic) \S{8,}`).ReplaceAllString(text, "$1 "+live.Redacted)
	if len(text) > maxMessageLength {
		text = strings.ToValidUTF8(text[:maxMessageLength], "") + "..."
	}
	return words.Printable(text)
}
