package config

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	strict "sigs.k8s.io/json"
)

// The two kinds of object, and the only version that servers still serve.
const (
	SchemaKind = "FlowSchema"
	LevelKind  = "PriorityLevelConfiguration"
	APIVersion = flowcontrol.GroupName + "/v1"
)

// An Object is one FlowSchema or one PriorityLevelConfiguration: exactly one of the two is set.
type Object struct {
	Schema *flowcontrol.FlowSchema
	Level  *flowcontrol.PriorityLevelConfiguration

	Unknown   []string // the paths of fields that v1 does not have
	Malformed error    // a value of the wrong type, which leaves the object incomplete
}

// Kind returns SchemaKind or LevelKind.
func (o Object) Kind() string {
	if o.Schema != nil {
		return SchemaKind
	}
	return LevelKind
}

// Version returns the apiVersion that the object was written with.
func (o Object) Version() string {
	if o.Schema != nil {
		return o.Schema.APIVersion
	}
	return o.Level.APIVersion
}

// Meta returns the object's metadata.
func (o Object) Meta() *metav1.ObjectMeta {
	if o.Schema != nil {
		return &o.Schema.ObjectMeta
	}
	return &o.Level.ObjectMeta
}

// ID names the object, as in FlowSchema/probes. No two objects on a server share one.
func (o Object) ID() string { return o.Kind() + "/" + o.Meta().Name }

// Decode reads the JSON of one object as a server does. It reports false for any other kind than the two.
func Decode(kind string, data []byte) (Object, bool) {
	var o Object
	var unknown []error
	switch kind {
	case SchemaKind:
		o.Schema = new(flowcontrol.FlowSchema)
		unknown, o.Malformed = strict.UnmarshalStrict(data, o.Schema, strict.DisallowUnknownFields)
	case LevelKind:
		o.Level = new(flowcontrol.PriorityLevelConfiguration)
		unknown, o.Malformed = strict.UnmarshalStrict(data, o.Level, strict.DisallowUnknownFields)
	default:
		return o, false
	}
	for _, err := range unknown {
		if field, ok := errors.AsType[strict.FieldError](err); ok {
			o.Unknown = append(o.Unknown, field.FieldPath())
		}
	}
	return o, true
}

// Read returns the objects of a YAML or JSON file, which may hold several documents and Lists.
// It passes over objects of other API groups.
func Read(text []byte) ([]Object, error) {
	var objects []Object
	documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for n := 1; ; n++ {
		data, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err == nil {
			data, err = yaml.ToJSON(data)
		}
		if err == nil {
			objects, err = appendObjects(objects, data, metav1.TypeMeta{})
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", n, err)
		}
	}
}

// appendObjects adds an object, or the items of a list. The items of a FlowSchemaList name no type of their own.
func appendObjects(objects []Object, data []byte, implied metav1.TypeMeta) ([]Object, error) {
	document := struct {
		metav1.TypeMeta
		Items []json.RawMessage `json:"items"`
	}{TypeMeta: implied}
	err := strict.UnmarshalCaseSensitivePreserveInts(data, &document)
	if err != nil {
		return nil, fmt.Errorf("not a Kubernetes object: %w", err)
	}
	if o, ok := Decode(document.Kind, data); ok {
		if o.Schema != nil {
			o.Schema.TypeMeta = document.TypeMeta
		} else {
			o.Level.TypeMeta = document.TypeMeta
		}
		return append(objects, o), nil
	}
	implied = metav1.TypeMeta{APIVersion: document.APIVersion, Kind: strings.TrimSuffix(document.Kind, "List")}
	if strings.HasPrefix(implied.APIVersion, flowcontrol.GroupName+"/") &&
		implied.Kind != SchemaKind && implied.Kind != LevelKind {
		return nil, fmt.Errorf("the kind %.40q must be %s or %s", document.Kind, SchemaKind, LevelKind)
	}
	for _, item := range document.Items {
		objects, err = appendObjects(objects, item, implied)
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}
