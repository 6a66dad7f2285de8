package config

import (
	"cmp"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer/finder"
	"github.com/ratelab/ratelab/limiter/kuadrant"
	"github.com/ratelab/ratelab/limiter/source"
)

// A Kind is a type of limiter, with the reader of its configs.
type Kind struct {
	*limiter.Kind
	Reader *source.Reader
}

// Kinds lists every kind of limiter. Nothing else in ratelab names them all.
var Kinds = []Kind{
	{eventlimit.Kind, finder.Reader},
	{kuadrant.Kind, kuadrant.Reader},
	{apf.Kind, apf.Reader},
}

func readers() []*source.Reader {
	all := make([]*source.Reader, len(Kinds))
	for i, k := range Kinds {
		all[i] = k.Reader
	}
	return all
}

// readerOf returns the reader that a policy came from.
func readerOf(policy limiter.Policy) *source.Reader {
	i := slices.IndexFunc(Kinds, func(k Kind) bool { return k.Name == policy.Kind().Name })
	return Kinds[i].Reader
}

// Builtins lists the names that --config takes in place of a file.
func Builtins() (names []string) {
	for _, k := range Kinds {
		names = append(names, k.Reader.Builtins...)
	}
	return names
}

// Options lists the command-line flags that the kinds take when they read a config, without values.
func Options() (options []source.Option) {
	for _, k := range Kinds {
		options = append(options, k.Reader.Options...)
	}
	return options
}

// AnyKind stands in for a limiter when traffic is described with no limits given.
// It groups the traffic in every way that some kind would.
func AnyKind() *limiter.Kind {
	all := &limiter.Kind{
		Noun: "event", CanRead: viewsRead, ViewsRead: viewsRead, Views: allViews, RejectedBy: rejectedBy,
	}
	for _, k := range Kinds {
		all.Attributes = append(all.Attributes, k.Attributes...)
		all.Keys = append(all.Keys, k.Keys...)
		all.Variables = append(all.Variables, k.Variables...)
		all.Exemption = cmp.Or(all.Exemption, k.Exemption)
	}
	return all
}

func viewsRead(attribute string) bool {
	return slices.ContainsFunc(Kinds, func(k Kind) bool { return k.ViewsRead != nil && k.ViewsRead(attribute) })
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
