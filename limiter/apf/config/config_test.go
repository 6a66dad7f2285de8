package config_test

import (
	"reflect"
	"testing"

	"github.com/ratelab/ratelab/limiter/apf/config"
)

func load(t *testing.T, text string, seats int) (*config.Config, error) {
	t.Helper()
	objects, err := config.Read([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config.New(objects, seats)
}

func level(name, limited string) string {
	return "---\napiVersion: flowcontrol.apiserver.k8s.io/v1\nkind: PriorityLevelConfiguration\n" +
		"metadata: {name: " + name + "}\nspec: {type: Limited, limited: {" + limited + "}}\n"
}

// The figures are those in the metrics of a kube-apiserver with 12 seats.
func TestStockSeats(t *testing.T) {
	c, err := load(t, "", 12)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string][3]int{}
	for _, l := range c.Levels {
		got[l.Name] = [3]int{l.Least, l.Nominal, l.Most}
	}
	want := map[string][3]int{
		"catch-all": {1, 1, 13}, "exempt": {0, 0, 12}, "global-default": {0, 1, 13}, "leader-election": {1, 1, 13},
		"node-high": {1, 2, 14}, "system": {1, 2, 14}, "workload-high": {1, 2, 14}, "workload-low": {0, 5, 17},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestOverlayAndDefaults(t *testing.T) {
	c, err := load(t, "# only a comment\n---\nkind: ConfigMap\n"+
		level("new", "limitResponse: {type: Queue, queuing: {}}")+
		level("workload-low", "nominalConcurrencyShares: 1, limitResponse: {type: Reject}")+
		level("workload-low", "nominalConcurrencyShares: 25, lendablePercent: 10, borrowingLimitPercent: 50, "+
			"limitResponse: {type: Reject}"), 600)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []config.Level{
		{
			Name: "new", Shares: 30, Nominal: 90, Least: 90, Most: 690,
			Queues: 64, HandSize: 8, QueueLength: 50, RequestSeats: 11,
		},
		{Name: "workload-low", Shares: 25, Nominal: 75, Least: 67, Most: 113},
	} {
		if i, ok := c.Level(want.Name); !ok || c.Levels[i] != want {
			t.Errorf("want %+v in %+v", want, c.Levels)
		}
	}
}

func TestUnusable(t *testing.T) {
	for text, seats := range map[string]int{
		"":  0,
		" ": config.MaxSeats + 1,
		level("l", "limitResponse: {type: Queue, queuing: {queues: 2}}"): 600,
		level("l", "nominalConcurrencyShares: -245"):                     600,
		"kind: PriorityLevelConfiguration":                               600,
	} {
		if _, err := load(t, text, seats); err == nil {
			t.Errorf("no error for %d seats and %q", seats, text)
		}
	}
}

func TestMisspeltKind(t *testing.T) {
	if _, err := config.Read([]byte("apiVersion: " + config.APIVersion + "\nkind: Flowschema")); err == nil {
		t.Error("the object was passed over")
	}
}

func TestStockIsCopied(t *testing.T) {
	config.Stock()[0].Meta().Name = "changed"
	if config.Stock()[0].Meta().Name == "changed" {
		t.Error("a caller changed the stock objects")
	}
}
