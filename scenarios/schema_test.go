package scenarios

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"
)

// The reader lists its valid keys when it meets an unknown one.
func TestSchemaHasTheReadersKeys(t *testing.T) {
	const stream = "properties.streams.items.properties"
	for path, body := range map[string]string{
		"properties":                              "zzz: 1",
		"properties.servers.properties":           "servers: {zzz: 1}",
		"properties.trace.properties":             "trace: {zzz: 1}",
		"properties.faults.items.properties":      "faults: [{zzz: 1}]",
		"properties.expect.items.properties":      "expect: [{zzz: 1}]",
		stream:                                    "streams: [{zzz: 1}]",
		stream + ".rate.anyOf.1.items.properties": "streams: [{rate: [{zzz: 1}]}]",
		stream + ".client.anyOf.1.properties":     "streams: [{client: {zzz: 1}}]",
		stream + ".tokens.anyOf.1.properties":     "streams: [{tokens: {zzz: 1}}]",
		stream + ".latency.anyOf.1.properties":    "streams: [{latency: {zzz: 1}}]",
	} {
		keys := slices.Sorted(maps.Keys(gjson.GetBytes(Schema, path).Map()))
		if _, err := resolve(head+body, nil); err == nil ||
			!strings.HasSuffix(err.Error(), "use one of "+strings.Join(keys, ", ")) {
			t.Errorf("the schema has %v at %s, but the reader says: %v", keys, path, err)
		}
	}
}

func TestSchemaAndReaderAgree(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema))
	compiler := jsonschema.NewCompiler()
	if err != nil || compiler.AddResource("schema.json", document) != nil {
		t.Fatal("the schema is not JSON: ", err)
	}
	schema := compiler.MustCompile("schema.json")
	cases := map[string]bool{}
	for _, name := range Names() {
		text, _ := Text(name)
		cases[string(text)] = true
	}
	for body, valid := range map[string]bool{
		"trace: {files: [a/], perServer: true, from: 1h, columns: {tokens: total}}\n" +
			"streams: [{name: a, match: {user: x}}]": true,
		"streams: [{name: a, rate: 1/12s, pick: zipf, latency: {median: 1s, p99: 1m}}]\n" +
			"servers: {balance: random}": true,
		"streams: [{name: a, rate: 5}]": false,
		"streams: [{name: a, workers: 3, latency: 1s, client: client-go}]\nexpect: [{maxLost: 1%}]": true,
		"streams: [{name: a, rate: 1/s, client: {recorder: core, qps: 0.5, burst: 10}}]":            true,
		"streams: [{name: a, rate: 1/s, client: {retries: 2, backoff: 1s, jitter: 25%}}]":           true,
		"streams: [{name: a, rate: 1/s, client: {preset: kubelet, qps: -1}}]":                       true,
		"streams: [{name: a, rate: 1/s, client: curl}]":                                             false,
		"streams: [{name: a, rate: 1/s, client: {qps: 0}}]":                                         false,
		"streams: [{name: a, workers: 3}]":                                                          false,
		"streams: [{name: a, workers: 3, latency: 1s, rate: 1/s}]":                                  false,
		"streams: [{name: a}]":                                          false,
		"streams: [{name: a, rate: 1/s, pick: first}]":                  false,
		"streams: [{name: a, rate: 1/s, senders: 0}]":                   false,
		"streams: [{name: a, rate: 1/s, start: 5}]":                     false,
		"streams: [{name: a, rate: 1/s}]\nfaults: [{at: 1s}]":           false,
		"streams: [{name: a, rate: 1/s}]\nexpect: [{maxRejected: 0.5}]": false,
	} {
		cases[head+body] = valid
	}
	for text, valid := range cases {
		asJSON, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		instance, _ := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		_, readerErr := resolve(text, nil)
		if schemaErr := schema.Validate(instance); (schemaErr == nil) != valid || (readerErr == nil) != valid {
			t.Errorf("%s\nvalid is %v; the schema says %v; the reader says %v", text, valid, schemaErr, readerErr)
		}
	}
}
