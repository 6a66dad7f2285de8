package config

import (
	"cmp"
	"slices"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/apis/flowcontrol/bootstrap"
)

// Stock returns a copy of the objects that every server creates for itself.
func Stock() []Object {
	var objects []Object
	for _, s := range slices.Concat(bootstrap.MandatoryFlowSchemas, bootstrap.SuggestedFlowSchemas) {
		o := Object{Schema: s}.WithDefaults()
		o.Schema.TypeMeta = metav1.TypeMeta{APIVersion: APIVersion, Kind: SchemaKind}
		objects = append(objects, o)
	}
	for _, l := range slices.Concat(
		bootstrap.MandatoryPriorityLevelConfigurations, bootstrap.SuggestedPriorityLevelConfigurations) {
		o := Object{Level: l}.WithDefaults()
		o.Level.TypeMeta = metav1.TypeMeta{APIVersion: APIVersion, Kind: LevelKind}
		objects = append(objects, o)
	}
	return objects
}

// Merge returns what a stock server holds once the objects are applied to it in order: each replaces any
// earlier one of its kind and name. The results are copies, with the server's defaults.
func Merge(objects []Object) []Object {
	var merged []Object
	index := map[string]int{}
	for _, o := range slices.Concat(Stock(), objects) {
		if i, ok := index[o.ID()]; ok {
			merged[i] = o.WithDefaults()
			continue
		}
		index[o.ID()] = len(merged)
		merged = append(merged, o.WithDefaults())
	}
	return merged
}

// WithDefaults returns a copy in which the fields left out have the values that a server gives them.
func (o Object) WithDefaults() Object {
	o.Schema, o.Level = o.Schema.DeepCopy(), o.Level.DeepCopy()
	if meta := o.Meta(); meta.Name == "" && meta.GenerateName != "" {
		// A server cuts the prefix to this length, and adds five random characters.
		meta.Name = meta.GenerateName[:min(len(meta.GenerateName), 58)] + "xxxxx"
	}
	if o.Schema != nil {
		o.Schema.Spec.MatchingPrecedence = cmp.Or(o.Schema.Spec.MatchingPrecedence, 1000)
		return o
	}
	spec := &o.Level.Spec
	if spec.Type == flowcontrol.PriorityLevelEnablementExempt && spec.Exempt == nil {
		spec.Exempt = new(flowcontrol.ExemptPriorityLevelConfiguration)
	}
	if exempt := spec.Exempt; exempt != nil {
		exempt.NominalConcurrencyShares = cmp.Or(exempt.NominalConcurrencyShares, new(int32))
		exempt.LendablePercent = cmp.Or(exempt.LendablePercent, new(int32))
	}
	if limited := spec.Limited; limited != nil {
		limited.NominalConcurrencyShares = cmp.Or(limited.NominalConcurrencyShares, new(int32(30)))
		limited.LendablePercent = cmp.Or(limited.LendablePercent, new(int32))
		if queuing := limited.LimitResponse.Queuing; queuing != nil {
			queuing.Queues = cmp.Or(queuing.Queues, 64)
			queuing.HandSize = cmp.Or(queuing.HandSize, 8)
			queuing.QueueLengthLimit = cmp.Or(queuing.QueueLengthLimit, 50)
		}
	}
	return o
}
