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
	if _, err := exec.LookPath("nginx"); err != nil {
		t.Skip("nginx is not on PATH; Debian's package of that name puts it in /usr/sbin")
	}
	dir, address := t.TempDir(), "127.0.0.1:"+freePorts(t, 1)[0]
	n := &Nginx{Limited: "http://" + address + "/limited", Unlimited: "http://" + address + "/", offSwitch: filepath.Join(dir, "off")}
	config := filepath.Join(dir, "nginx.conf")
	must(t, os.WriteFile(config, fmt.Appendf(nil, nginxConfig, rate, address, n.offSwitch, burst), 0o600))
	nginx := start(t, dir, "nginx", "-p", dir, "-c", config, "-e", "stderr")

	for deadline := time.After(startTimeout); ; {
		if response, err := http.Head(n.Unlimited); err == nil {
			must(t, response.Body.Close())
			return n
		}
		select {
		case <-nginx.exited:
			t.Fatalf("nginx stopped: %s", nginx.lastWords(t))
		case <-deadline:
			t.Fatalf("nginx was not ready after %s: %s", startTimeout, nginx.lastWords(t))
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
  limit_req_zone $key zone=all:1m rate=%dr/s;
  limit_req_status 429;
  server {
    listen %s backlog=4096;
    location / { empty_gif; }
    location /limited {
      set $key all;
      if (-f %q) { set $key ""; }
      limit_req zone=all burst=%d nodelay;
      empty_gif;
    }
  }
}
`
