package config

import (
	"cmp"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/kuadrant"
)

// Kinds lists every kind of limiter. Nothing else in ratelab names them all.
var Kinds = []*limiter.Kind{
	eventlimit.Kind,
	kuadrant.Kind,
}

// AnyKind stands in for a limiter when traffic is described with no limits given.
// It groups the traffic in every way that some kind would.
func AnyKind() *limiter.Kind {
	all := &limiter.Kind{Noun: "event", CanRead: viewsRead, ViewsRead: viewsRead, Views: allViews, RejectedBy: rejectedBy}
	for _, k := range Kinds {
		all.Attributes = append(all.Attributes, k.Attributes...)
		all.Keys = append(all.Keys, k.Keys...)
		all.Variables = append(all.Variables, k.Variables...)
		all.Exemption = cmp.Or(all.Exemption, k.Exemption)
	}
	return all
}

func viewsRead(attribute string) bool {
	return slices.ContainsFunc(Kinds, func(k *limiter.Kind) bool { return k.ViewsRead != nil && k.ViewsRead(attribute) })
}

func allViews(senders *limiter.Senders) (views []limiter.Limit) {
	for _, k := range Kinds {
		if k.Views != nil {
			views = append(views, k.Views(senders)...)
		}
	}
	return views
}

func rejectedBy(message string) (limits []string) {
	for _, k := range Kinds {
		if k.RejectedBy != nil {
			limits = append(limits, k.RejectedBy(message)...)
		}
	}
	return limits
}
