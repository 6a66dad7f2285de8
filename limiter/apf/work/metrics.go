package work

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const (
	countMetric    = "apiserver_resource_objects"
	sizeMetric     = "apiserver_resource_size_estimate_bytes" // of all the resource's objects together
	oldCountMetric = "apiserver_storage_objects"              // the only one before Kubernetes 1.34
	seatsMetric    = "apiserver_flowcontrol_nominal_limit_seats"
)

// ErrNoCounts is the error for metrics that say neither how many objects a cluster has nor how many seats.
var ErrNoCounts = errors.New("the metrics have neither " + countMetric + " nor " + oldCountMetric +
	"; save an API server's own with: kubectl get --raw /metrics")

// Storage is what a server knows of the objects that it stores. The zero value knows nothing.
type Storage struct {
	Resources map[string]Objects // by names such as pods and deployments.apps
	ByCount   bool               // the server prices a list by its number of objects, as all did before 1.34

	NominalSeats map[string]int64 // by priority level, if the metrics have them
}

// Objects describes the objects of one resource, in the whole cluster.
type Objects struct {
	Count     int64 // negative if the server failed to count them
	MeanBytes int64 // 0 if the server does not know
}

// ReadMetrics reads object counts, object sizes and seats from an API server's /metrics, in Prometheus' text format.
func ReadMetrics(r io.Reader) (Storage, error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return Storage{}, err
	}
	// The parser insists on Unix line ends, the last line's included.
	text = append(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), '\n')
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return Storage{}, fmt.Errorf("the metrics are not in Prometheus' text format: %w", err)
	}
	counts, sizes := byResource(families[countMetric]), byResource(families[sizeMetric])
	if len(counts) == 0 {
		counts = byResource(families[oldCountMetric])
	}
	seats := byLabels(families[seatsMetric], func(labels map[string]string) string { return labels["priority_level"] })
	if len(counts)+len(seats) == 0 {
		return Storage{}, ErrNoCounts
	}
	s := Storage{Resources: map[string]Objects{}, ByCount: len(sizes) == 0, NominalSeats: seats}
	for resource, count := range counts {
		s.Resources[resource] = Objects{Count: count, MeanBytes: max(0, sizes[resource]) / max(1, count)}
	}
	return s, nil
}

func byResource(family *dto.MetricFamily) map[string]int64 {
	return byLabels(family, func(labels map[string]string) string {
		return strings.TrimSuffix(labels["resource"]+"."+labels["group"], ".")
	})
}

// byLabels returns a metric's value for each name that its labels give, or -1 for a value that makes no sense.
// Where several servers report a name, it takes the largest value.
func byLabels(family *dto.MetricFamily, nameOf func(labels map[string]string) string) map[string]int64 {
	values := map[string]int64{}
	for _, metric := range family.GetMetric() {
		labels := map[string]string{}
		for _, label := range metric.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		name, value := nameOf(labels), int64(-1)
		// A file cut down with grep has lost its TYPE lines, which leaves the metrics untyped.
		if v := metric.GetGauge().GetValue() + metric.GetUntyped().GetValue(); v >= 0 && v < 1<<62 {
			value = int64(v)
		}
		if earlier, ok := values[name]; !ok || value > earlier {
			values[name] = value
		}
	}
	return values
}
