package eventlimit_test

import (
	"fmt"
	"time"

	"github.com/ratelab/ratelab/limiter/eventlimit"
)

// The third event is refused by its namespace's limit, yet spends the last of
// the Server tokens, so another namespace loses its first event.
func Example() {
	enforcer, err := eventlimit.NewEnforcer(
		eventlimit.Limit{Type: eventlimit.Server, QPS: 1, Burst: 3},
		eventlimit.Limit{Type: eventlimit.Namespace, QPS: 1, Burst: 2},
	)
	if err != nil {
		fmt.Println(err)
		return
	}
	send := func(at time.Duration, namespace string) {
		if refusedBy := enforcer.Decide(at, map[string]string{"namespace": namespace}); refusedBy != nil {
			fmt.Println(at, namespace, "refused by", refusedBy[0].Type)
		} else {
			fmt.Println(at, namespace, "admitted")
		}
	}
	send(0, "ci")
	send(0, "ci")
	send(0, "ci")
	send(0, "shop")
	send(time.Second, "shop")
	// Output:
	// 0s ci admitted
	// 0s ci admitted
	// 0s ci refused by Namespace
	// 0s shop refused by Server
	// 1s shop admitted
}
