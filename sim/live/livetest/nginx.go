package livetest

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Nginx is a running nginx, with one limit_req for all clients.
type Nginx struct {
	Limited, Unlimited string // URLs

	offSwitch string
}

// StartNginx runs nginx until the test ends. Its limit is EventRateLimit's
// Server with a qps of rate and a burst of burst+1. It skips the test if nginx is absent.
func StartNginx(t testing.TB, rate, burst int) *Nginx {
	t.Helper()
	return StartNginxWith(t, NginxLimit{Rate: fmt.Sprintf("%dr/s", rate), Burst: burst})
}

// An NginxLimit is one limit_req.
type NginxLimit struct {
	Rate      string // such as 10r/s or 30r/m
	Burst     int
	PerKey    bool // each value of the X-Key header has its own allowance
	Delay     bool // requests over the rate wait, as they do without nodelay
	Status503 bool // nginx's default, in place of 429
}

// StartNginxWith is StartNginx for any limit.
func StartNginxWith(t testing.TB, limit NginxLimit) *Nginx {
	t.Helper()
	if _, err := exec.LookPath("nginx"); err != nil {
		t.Skip("nginx is not on PATH; Debian's package of that name puts it in /usr/sbin")
	}
	dir, address := t.TempDir(), "127.0.0.1:"+freePorts(t, 1)[0]
	origin := "http://" + address
	n := &Nginx{Limited: origin + "/limited", Unlimited: origin + "/", offSwitch: filepath.Join(dir, "off")}
	status, key, mode := http.StatusTooManyRequests, "all", "nodelay"
	if limit.Status503 {
		status = http.StatusServiceUnavailable
	}
	if limit.PerKey {
		key = "$http_x_key"
	}
	if limit.Delay {
		mode = ""
	}
	config := filepath.Join(dir, "nginx.conf")
	text := fmt.Appendf(nil, nginxConfig, limit.Rate, status, address, key, n.offSwitch, limit.Burst, mode)
	must(t, os.WriteFile(config, text, 0o600))
	nginx := start(t, dir, "nginx", "-p", dir, "-c", config, "-e", "stderr")

	for deadline := time.After(startTimeout); ; {
		if response, err := http.Head(n.Unlimited); err == nil {
			must(t, response.Body.Close())
			return n
		}
		select {
		case <-nginx.exited:
			t.Fatalf("nginx stopped: %s", nginx.fatalMessage(t))
		case <-deadline:
			t.Fatalf("nginx was not ready after %s: %s", startTimeout, nginx.fatalMessage(t))
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Enforce switches the limit off or on at once, with no reload to drop connections.
func (n *Nginx) Enforce(on bool) error {
	if on {
		return os.Remove(n.offSwitch)
	}
	return os.WriteFile(n.offSwitch, nil, 0o600)
}

// limit_req passes over a request whose key is empty. `return` would answer before it is asked.
const nginxConfig = `daemon off;
master_process off;
pid nginx.pid;
error_log stderr crit;
events { worker_connections 8192; }
http {
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  limit_req_zone $key zone=all:1m rate=%s;
  limit_req_status %d;
  server {
    listen %s backlog=4096;
    location / { empty_gif; }
    location /limited {
      set $key %s;
      if (-f %q) { set $key ""; }
      limit_req zone=all burst=%d %s;
      empty_gif;
    }
  }
}
`
