package live

import (
	"errors"
	"net/http"
	"net/url"
)

var errResend = errors.New("the connection was lost after the request was sent")

// OnlyOnce is a Transport.Proxy that stops net/http from silently repeating a
// GET whose connection broke, which would hide a failure and spend a second
// token. No other hook runs before each attempt and can refuse it.
func OnlyOnce(proxy *url.URL) func(*http.Request) (*url.URL, error) {
	return func(request *http.Request) (*url.URL, error) {
		line := request.Context().Value(lineKey{}).(*line)
		if line.attempts++; line.attempts > 1 && line.written.Load() != notWritten {
			return nil, errResend
		}
		return proxy, nil
	}
}
