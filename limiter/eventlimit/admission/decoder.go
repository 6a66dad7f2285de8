package admission

import (
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/apis/apiserver"
	apiserverv1 "k8s.io/apiserver/pkg/apis/apiserver/v1"
	apiserverv1alpha1 "k8s.io/apiserver/pkg/apis/apiserver/v1alpha1"

	"github.com/ratelab/ratelab/limiter/eventlimit/admission/v1alpha1"
)

// PluginName is the plugin's name in the server's flags and files.
const PluginName = "EventRateLimit"

// A format is one of the two documents that kube-apiserver reads, with a
// decoder that is set up as the server's is. That decoder alone says whether
// a document is accepted; all other code only explains its answer.
type format struct {
	apiVersion, kind string
	codec            codec
}

var (
	admissionFormat = format{"apiserver.config.k8s.io/v1", "AdmissionConfiguration",
		newCodec(serializer.EnableStrict,
			apiserver.AddToScheme, apiserverv1alpha1.AddToScheme, apiserverv1.AddToScheme)}
	pluginFormat = format{"eventratelimit.admission.k8s.io/v1alpha1", "Configuration",
		newCodec(serializer.DisableStrict, v1alpha1.AddToScheme)}
)

// A codec is set up on first use.
type codec func() (*runtime.Scheme, runtime.Decoder)

func newCodec(strictness serializer.CodecFactoryOptionsMutator, types ...func(*runtime.Scheme) error) codec {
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

// DecodeAdmission decodes an AdmissionConfiguration as the server does.
func DecodeAdmission(data []byte) (*apiserver.AdmissionConfiguration, error) {
	return decode[*apiserver.AdmissionConfiguration](admissionFormat, data)
}

// DecodeConfiguration decodes the plugin's Configuration as the server does.
func DecodeConfiguration(data []byte) (*v1alpha1.Configuration, error) {
	return decode[*v1alpha1.Configuration](pluginFormat, data)
}

// DecodesAsAdmission reports whether the server's decoder of the AdmissionConfiguration accepts some data.
func DecodesAsAdmission(data []byte) bool { return admissionFormat.accepts(data) }

// DecodesAsConfiguration reports whether the plugin's decoder accepts some data.
func DecodesAsConfiguration(data []byte) bool { return pluginFormat.accepts(data) }

// DecodeError returns what the server says of a file that it cannot decode, or "" if it can.
func DecodeError(data []byte) string {
	if _, err := decode[runtime.Object](admissionFormat, data); err != nil {
		return safeMessage(err)
	}
	return ""
}
