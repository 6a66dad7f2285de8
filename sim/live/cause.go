package live

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/words"
)

// Causes come from a fixed vocabulary, never from an error's or a server's own
// words, which may repeat a secret from the request.
const (
	causeTimeout     = "timeout"
	causeInterrupted = "interrupted"
	causeNotSent     = "not sent: too many in flight"
)

// causeOf names what ended a request that got no whole response.
func causeOf(ctx context.Context, err error) string {
	var (
		lookup      *net.DNSError
		certificate *tls.CertificateVerificationError
		notTLS      tls.RecordHeaderError
		network     *net.OpError
		system      *os.SyscallError
		timed       net.Error
	)
	switch {
	case errors.Is(context.Cause(ctx), context.Canceled):
		return causeInterrupted
	case ctx.Err() != nil:
		return causeTimeout
	case errors.As(err, &lookup):
		return "host name not resolved"
	case errors.As(err, &certificate):
		return "TLS certificate not trusted"
	case errors.As(err, &notTLS):
		return "the server does not speak TLS"
	case errors.As(err, &timed) && timed.Timeout():
		return causeTimeout
	case errors.As(err, &network) && network.Op == "remote error":
		return "TLS handshake refused"
	case network != nil && network.Op == "proxyconnect":
		return "proxy not reached"
	case network != nil && network.Op == "dial" && errors.As(err, &system):
		return system.Err.Error() // such as "connection refused" or "too many open files"
	case strings.Contains(err.Error(), "malformed HTTP"):
		return "the answer is not HTTP"
	case strings.Contains(err.Error(), "response headers exceeded"),
		strings.Contains(err.Error(), "header list larger"), strings.Contains(err.Error(), "header list too large"):
		return "response headers too large"
	case strings.HasPrefix(err.Error(), "getting credentials"):
		return "credential plugin failed"
	}
	return "connection lost"
}

// DescribeCause adds to a cause the setting that bears on it, if there is one.
func DescribeCause(cause string, timeout time.Duration) string {
	if cause == causeTimeout {
		return cause + " (--timeout is " + words.Clock(timeout) + ")"
	}
	return cause
}

// StatusCause names a status that is neither an admission nor a rejection.
func StatusCause(status int) string {
	if status/100 == 3 {
		return fmt.Sprintf("HTTP %d (redirects are not followed)", status)
	}
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
}
