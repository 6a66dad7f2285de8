// Package v1alpha1 declares the EventRateLimit plugin's file format for
// Kubernetes' decoders. The plugin's own declaration is inside
// k8s.io/kubernetes, which a program cannot import and stay installable. The
// names match it, because they appear in the decoders' messages.
package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ratelab/ratelab/limiter/eventlimit"
)

// Configuration is the document that the plugin reads.
type Configuration struct {
	metav1.TypeMeta
	Limits []Limit `json:"limits"`
}

// Limit is one of its entries.
type Limit eventlimit.Limit

// DeepCopyObject implements runtime.Object.
func (c *Configuration) DeepCopyObject() runtime.Object {
	return &Configuration{c.TypeMeta, slices.Clone(c.Limits)}
}

// AddToScheme registers the two versions that the plugin accepts.
func AddToScheme(scheme *runtime.Scheme) error {
	for _, version := range []string{"v1alpha1", runtime.APIVersionInternal} {
		groupVersion := schema.GroupVersion{Group: "eventratelimit.admission.k8s.io", Version: version}
		scheme.AddKnownTypes(groupVersion, &Configuration{})
	}
	return nil
}
