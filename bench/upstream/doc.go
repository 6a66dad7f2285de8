// Package upstream checks ratelab against its peers, first of all Kubernetes'
// own EventRateLimit plugin. It is a module of its own so that ratelab's users
// need not download them.
package upstream
