// Package livetest starts real servers on loopback for tests.
package livetest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"
)

// startTimeout is generous, as tests share their cores.
const startTimeout = 3 * time.Minute

// An APIServer is a running kube-apiserver with an etcd of its own.
type APIServer struct {
	URL        string
	Kubeconfig string // its one context, "test", is the cluster admin "admin", who may impersonate
	AuditLog   string // every write of an event, at level Request
}

// A StartError is the reason that kube-apiserver gave for not starting.
type StartError string

func (r StartError) Error() string { return string(r) }

// StartAPIServer runs kube-apiserver with EventRateLimit on until the test
// ends. The flags come last, so they override the defaults. The only error is
// a StartError. It skips the test if the programs are absent.
func StartAPIServer(t testing.TB, admissionFile string, flags ...string) (*APIServer, error) {
	t.Helper()
	for _, program := range []string{"kube-apiserver", "etcd"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not on PATH; conda-forge has it, in kubernetes-server and etcd", program)
		}
	}
	dir := t.TempDir()
	write := func(name, content string) string {
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	ports := freePorts(t, 3)
	store, peer := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	token, authority := rand.Text(), filepath.Join(dir, "apiserver.crt")
	server := &APIServer{URL: "https://127.0.0.1:" + ports[2], AuditLog: filepath.Join(dir, "audit.log")}
	server.Kubeconfig = write("kubeconfig", fmt.Sprintf(kubeconfig, server.URL, authority, token))
	key := write("signing.key", signingKey(t))

	etcd := start(t, dir, "etcd",
		"--data-dir="+filepath.Join(dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+store, "--advertise-client-urls="+store, "--listen-peer-urls="+peer)
	api := start(t, dir, "kube-apiserver", append([]string{
		"--admission-control-config-file=" + admissionFile, "--enable-admission-plugins=EventRateLimit",
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + ports[2], "--cert-dir=" + dir,
		"--etcd-servers=" + store, "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
		"--authorization-mode=RBAC", "--token-auth-file=" + write("tokens.csv", token+",admin,admin,system:masters\n"),
		"--service-account-issuer=" + server.URL, "--service-account-key-file=" + key,
		"--service-account-signing-key-file=" + key,
		"--audit-log-path=" + server.AuditLog, "--audit-policy-file=" + write("audit-policy.yaml", auditPolicy),
	}, flags...)...)

	// The default namespace is made a moment after the server calls itself ready.
	deadline := time.After(startTimeout)
	for !answers(authority, token, server.URL+"/readyz", server.URL+"/api/v1/namespaces/default") {
		select {
		case <-api.exited:
			return nil, StartError(api.fatalMessage(t))
		case <-etcd.exited:
			t.Fatalf("etcd stopped: %s", etcd.fatalMessage(t))
		case <-deadline:
			t.Fatalf("kube-apiserver was not ready after %s: %s", startTimeout, api.fatalMessage(t))
		case <-time.After(100 * time.Millisecond):
		}
	}
	return server, nil
}

const kubeconfig = `apiVersion: v1
kind: Config
current-context: test
contexts:
- name: test
  context: {cluster: test, user: admin}
clusters:
- name: test
  cluster: {server: %q, certificate-authority: %q}
users:
- name: admin
  user: {token: %q}
`

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- level: Request
  resources:
  - {group: "", resources: [events]}
  - {group: events.k8s.io, resources: [events]}
`

type process struct {
	log    string
	exited chan struct{}
}

func start(t testing.TB, dir, program string, args ...string) *process {
	p := &process{log: filepath.Join(dir, program+".log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	must(t, err)
	defer log.Close()
	ctx, kill := context.WithCancel(context.Background())
	t.Cleanup(kill)
	command := exec.CommandContext(ctx, program, args...)
	command.Stdout, command.Stderr = log, log
	must(t, command.Start())
	go func() {
		_ = command.Wait() // the log says more than the status
		close(p.exited)
	}()
	t.Cleanup(func() {
		kill()
		<-p.exited
	})
	return p
}

var fatalLine = regexp.MustCompile(`(?ms)^(?:Error: |F\d{4} [^\]]*\] |E\d{4} [^\]]*\] "command failed" err=)(.*)`)

// fatalMessage returns the log from its fatal line on, or else its end.
func (p *process) fatalMessage(t testing.TB) string {
	log, err := os.ReadFile(p.log)
	must(t, err)
	match := fatalLine.FindSubmatch(log)
	if match == nil {
		return string(log[max(0, len(log)-2000):])
	}
	words := string(match[1])
	if quoted, err := strconv.QuotedPrefix(words); err == nil {
		words, _ = strconv.Unquote(quoted)
	}
	return words
}

func answers(authority, token string, urls ...string) bool {
	roots := x509.NewCertPool()
	if certificates, err := os.ReadFile(authority); err != nil || !roots.AppendCertsFromPEM(certificates) {
		return false // the server has yet to write them
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	client := &http.Client{Timeout: 5 * time.Second, Transport: transport}
	defer client.CloseIdleConnections()
	for _, url := range urls {
		request, err := http.NewRequest(http.MethodGet, url, nil)
		if err != nil {
			return false
		}
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := client.Do(request)
		if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
			return false
		}
	}
	return true
}

// freePorts holds each port until it has them all, so that they differ.
func freePorts(t testing.TB, n int) (ports []string) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func signingKey(t testing.TB) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
