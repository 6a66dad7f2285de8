package live

import (
	"context"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	// minTimeout lets a connection be made for later requests, however little time each one has.
	minTimeout     = time.Second
	maxConnectTime = 30 * time.Second
	// maxHeaderBytes covers a response's headers and any 1xx responses before them.
	// The default of 10 MiB is too much for a thousand requests in flight.
	maxHeaderBytes = 64 << 10
	// maxUnreadBytes is how far an HTTP/2 server may send ahead of what is read of one response.
	maxUnreadBytes = 128 << 10
)

// TransportOptions say how to reach a server.
type TransportOptions struct {
	TLS   *tls.Config
	Proxy *url.URL // nil for none
	// Timeout ends a connection attempt, which net/http keeps up after its request
	// has gone. It is also how long an HTTP/2 server has to answer a ping.
	Timeout time.Duration
	// Dial is optional.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// A Transport is the http.RoundTripper of every target. It follows no redirect,
// repeats no request and decompresses nothing. Whatever a server sends, a
// response takes little memory, and ends when its request's context does.
type Transport struct{ http *http.Transport }

// NewTransport opens no connection yet.
func NewTransport(o TransportOptions) *Transport {
	o.Timeout = max(o.Timeout, minTimeout)
	connectTime := min(o.Timeout, maxConnectTime)
	if o.Dial == nil {
		o.Dial = (&net.Dialer{Timeout: connectTime}).DialContext
	}
	return &Transport{&http.Transport{
		Proxy:                  refuseResend(o.Proxy),
		DialContext:            o.Dial,
		TLSClientConfig:        o.TLS.Clone(),
		TLSHandshakeTimeout:    connectTime,
		MaxIdleConnsPerHost:    math.MaxInt32,
		MaxResponseHeaderBytes: maxHeaderBytes,
		DisableCompression:     true,
		ForceAttemptHTTP2:      true,
		// Requests share an HTTP/2 connection, so one that has gone silent must be found and replaced.
		HTTP2: &http.HTTP2Config{
			SendPingTimeout: o.Timeout, PingTimeout: o.Timeout, MaxReceiveBufferPerStream: maxUnreadBytes,
		},
	}}
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.http.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusSwitchingProtocols {
		// This body is the bare connection, and no context can end a read from it.
		response.Body.Close()
		response.Body = http.NoBody
	}
	return response, err
}

// Close hangs up the idle connections.
func (t *Transport) Close() { t.http.CloseIdleConnections() }

var errResend = errors.New("the connection was lost after the request was sent")

// refuseResend is a Transport.Proxy that stops net/http from silently repeating a
// GET whose connection broke, which would hide a failure and spend a second
// token. No other hook runs before each attempt and can refuse it.
func refuseResend(proxy *url.URL) func(*http.Request) (*url.URL, error) {
	return func(request *http.Request) (*url.URL, error) {
		scope, inLoad := request.Context().Value(scopeKey{}).(*requestScope)
		if !inLoad {
			return proxy, nil
		}
		scope.attempts++
		if scope.attempts > 1 && scope.written.Load() != notWritten {
			return nil, errResend
		}
		return proxy, nil
	}
}
