// Package apf holds ratelab's API Priority and Fairness against Kubernetes' own controller, queues, work
// estimator and Retry-After tracker, which run here on the virtual clock of testing/synctest.
//
//	go test ./apf                                      # the same decisions for a million requests
//	go test ./apf -run Same -v -trials 500 -seed 1000  # a longer search
//	go test ./apf -run SideBySide -v -speed            # CPU time a request, in benchstat's format
//
// The limit on a request's wait is set by an HTTP filter that does not run here, so it is not compared.
package apf
