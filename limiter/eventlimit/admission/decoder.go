package config

import (
	"encoding/json"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apiserver/pkg/apis/apiserver"
	apiserverv1 "k8s.io/apiserver/pkg/apis/apiserver/v1"
	apiserverv1alpha1 "k8s.io/apiserver/pkg/apis/apiserver/v1alpha1"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/ratelab/ratelab/limiter/config/v1alpha1"
)

const pluginName = "EventRateLimit"

// A format is one of the two documents that kube-apiserver reads, with a
// decoder that is set up as the server's is. That decoder alone says whether
// a document is accepted; all other code only explains its answer.
type format struct {
	apiVersion, kind string
	codec            func() (*runtime.Scheme, runtime.Decoder)
}

var (
	admissionFormat = format{"apiserver.config.k8s.io/v1", "AdmissionConfiguration",
		newCodec(serializer.EnableStrict, apiserver.AddToScheme, apiserverv1alpha1.AddToScheme, apiserverv1.AddToScheme)}
	pluginFormat = format{"eventratelimit.admission.k8s.io/v1alpha1", "Configuration",
		newCodec(serializer.DisableStrict, v1alpha1.AddToScheme)}
)

func newCodec(strictness serializer.CodecFactoryOptionsMutator, types ...func(*runtime.Scheme) error) func() (*runtime.Scheme, runtime.Decoder) {
	return sync.OnceValues(func() (*runtime.Scheme, runtime.Decoder) {
		scheme := runtime.NewScheme()
		for _, add := range types {
			utilruntime.Must(add(scheme))
		}
		return scheme, serializer.NewCodecFactory(scheme, strictness).UniversalDecoder()
	})
}

func decode[T runtime.Object](f format, data []byte) (T, error) {
	_, decoder := f.codec()
	object, err := runtime.Decode(decoder, data)
	typed, ok := object.(T)
	if err == nil && !ok {
		err = fmt.Errorf("unexpected type: %T", object)
	}
	return typed, err
}

func (f format) accepts(data []byte) bool {
	_, err := decode[runtime.Object](f, data)
	return err == nil
}

// toJSON is the decoders' first step: what starts with { is JSON, and all else is YAML.
func toJSON(data []byte) ([]byte, error) {
	if utilyaml.IsJSONBuffer(data) {
		return data, json.Unmarshal(data, new(json.RawMessage))
	}
	return sigsyaml.YAMLToJSON(data)
}
