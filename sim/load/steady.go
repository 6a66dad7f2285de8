package load

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ratelab/ratelab/scenarios"
)

// steadyScenario lasts 10s, unless --duration replaces that as it does in any scenario.
const steadyScenario = `apiVersion: ratelab/v1
kind: Scenario
duration: 10s
streams:
- {name: all, rate: %q, arrival: even}
`

// Steady returns the traffic of --rate: one sender, whose requests are evenly spaced.
// A rate with no unit is for each second.
func Steady(rate string) (*scenarios.Source, error) {
	if !strings.Contains(rate, "/") {
		rate += "/s"
	}
	perSecond, err := scenarios.ParseRate(rate)
	if err != nil || perSecond.Sign() == 0 {
		return nil, errors.New("it must be a rate above 0, such as 200/s or 30/m")
	}
	return scenarios.Parse("--rate "+rate, fmt.Appendf(nil, steadyScenario, rate))
}
