// Package plugin drives Kubernetes' own EventRateLimit admission plugin with
// ratelab's limits and events. The plugin reads the real clock, so it runs in a
// testing/synctest bubble, where sleeping sets the time exactly and at once.
package plugin

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/plugin/pkg/admission/eventratelimit"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
)

// File returns the limits as the plugin's configuration file.
func File(limits []eventlimit.Limit) io.Reader {
	list, _ := json.Marshal(limits) // strings and integers cannot fail
	return strings.NewReader(`{"apiVersion": "eventratelimit.admission.k8s.io/v1alpha1", "kind": "Configuration", "limits": ` + string(list) + "}")
}

// load starts the plugin as kube-apiserver does.
func load(t *testing.T, limits []eventlimit.Limit) admission.ValidationInterface {
	plugins := admission.NewPlugins()
	eventratelimit.Register(plugins)
	loaded, err := plugins.InitPlugin(eventratelimit.PluginName, File(limits), admission.PluginInitializers{})
	if err != nil {
		t.Fatal(err)
	}
	return loaded.(admission.ValidationInterface)
}

// Requests returns, by sender, the create request that admission would see.
func Requests(senders *limiter.Senders) []admission.Attributes {
	requests := make([]admission.Attributes, senders.Count)
	for sender := range int32(senders.Count) {
		value := func(attribute string) string {
			text, _ := senders.Columns[attribute].Value(sender)
			return text
		}
		objectNamespace, set := senders.Columns["object.namespace"].Value(sender)
		if !set {
			objectNamespace = value("namespace")
		}
		event := &core.Event{
			Source: core.EventSource{Component: value("source.component"), Host: value("source.host")},
			InvolvedObject: core.ObjectReference{
				Kind: value("object.kind"), Namespace: objectNamespace, Name: value("object.name"),
				UID: types.UID(value("object.uid")), APIVersion: value("object.apiVersion"),
			},
		}
		kind, resource := core.Kind("Event").WithVersion("v1"), core.Resource("events").WithVersion("v1")
		if value(limiter.APIAttribute) == limiter.ExemptAPI {
			kind.Group, resource.Group = limiter.ExemptAPI, limiter.ExemptAPI
		}
		requests[sender] = admission.NewAttributesRecord(event, nil, kind, value("namespace"), "", resource, "",
			admission.Create, nil, false, &user.DefaultInfo{Name: value("user")})
	}
	return requests
}

// Verdicts returns, for each event from the traffic's start, the types of limit
// that the plugin names in its 429, in file order; none means admitted. The
// plugin names a repeated type once. Each replica is a plugin of its own, which
// a restart loads anew.
func Verdicts(
	t *testing.T, limits []eventlimit.Limit, traffic *sim.Traffic, restarts ...limiter.Restart,
) [][]eventlimit.Type {
	t.Helper()
	requests := Requests(traffic.Senders)
	var verdicts [][]eventlimit.Type
	synctest.Test(t, func(t *testing.T) {
		replicas := make([]admission.ValidationInterface, traffic.Replicas)
		var now time.Duration
		for event := range traffic.Events {
			for _, restart := range restarts {
				if now < restart.At && restart.At <= event.At {
					replicas[restart.Replica] = nil
				}
			}
			if replicas[event.Replica] == nil {
				replicas[event.Replica] = load(t, limits)
			}
			time.Sleep(event.At - now)
			now = event.At
			verdicts = append(verdicts, named(t,
				replicas[event.Replica].Validate(t.Context(), requests[event.Sender], nil)))
		}
	})
	return verdicts
}

func named(t *testing.T, err error) (refusedBy []eventlimit.Type) {
	if err == nil {
		return nil
	}
	if !apierrors.IsTooManyRequests(err) {
		t.Fatalf("the plugin failed: %v", err)
	}
	for _, part := range strings.Split(err.Error(), "limit reached on type ")[1:] {
		name, _, _ := strings.Cut(part, " ")
		refusedBy = append(refusedBy, eventlimit.Type(name))
	}
	return refusedBy
}
