package lint

import (
	"slices"
	"strconv"

	flowcontrol "k8s.io/api/flowcontrol/v1"
)

// formerStock has the objects that servers created for themselves until Kubernetes 1.33.
var formerStock = []string{"FlowSchema/endpoint-controller", "FlowSchema/workload-leader-election"}

// checkKept warns of what the server's upkeep of its stock objects, once a minute, will do to the object.
func (c *checker) checkKept() {
	const key = flowcontrol.AutoUpdateAnnotationKey
	at := metadata.Child("annotations").Key(key)
	autoUpdate, err := strconv.ParseBool(c.Meta().Annotations[key])
	switch {
	case c.stock == nil && autoUpdate && !slices.Contains(formerStock, c.ID()):
		c.warn(ruleDeleted, at,
			"the server will delete this object within a minute, because the annotation marks it as one of "+
				"the server's own and no stock object has its name",
			"remove the annotation "+key)
	// kubectl apply leaves the server's annotation in place if the file has none.
	case c.stock != nil && !c.isStock() && (autoUpdate || err != nil):
		c.warn(ruleUndone, at,
			"this changes a stock object, and the server will undo the change within a minute",
			"set the annotation "+key+`: "false"; upgrades of Kubernetes will then leave the object alone too`)
	}
}
