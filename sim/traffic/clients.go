package traffic

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/client"
)

// recorderLatency is how long a recorder's request takes if its stream has no latency.
const recorderLatency = 2 * time.Millisecond

// maxWorkers is the stated limit on one stream's workers.
const maxWorkers = 1_000_000

// Each distinct combination of clientAttributes has a client of its own. Within a recorder,
// the spam filter tells events apart by their objectAttributes and their type.
var (
	clientAttributes = []string{"user", "source.component", "source.host"}
	objectAttributes = []string{"object.kind", "object.namespace", "object.name", "object.uid", "object.apiVersion"}
)

const typeAttribute = "type"

// ClientReads reports whether a stream's client reads an attribute.
func ClientReads(s *scenarios.Stream, attribute string) bool {
	if s.Client == nil {
		return false
	}
	ofObject := slices.Contains(objectAttributes, attribute) || attribute == "namespace" || attribute == typeAttribute
	return slices.Contains(clientAttributes, attribute) || s.Client.Recorder && ofObject
}

// A Throttle replaces the qps or the burst of the clients that a stream uses. A zero field changes nothing.
type Throttle struct {
	Stream string // empty for every stream that has a client
	QPS    float64
	Burst  int
}

func hasClients(g *generator) bool { return g.Client != nil || g.Workers > 0 }

// addClients puts the streams' clients and workers between the emitted traffic and the server.
func addClients(
	t *sim.Traffic, s *scenarios.Scenario, generators []*generator, throttles []Throttle,
) (*sim.Traffic, error) {
	table := clientTable{clients: sim.Clients{Streams: make([]sim.ClientStream, len(t.Streams))}}
	for _, g := range generators {
		stream := &table.clients.Streams[g.base.Stream]
		stream.FirstSender, stream.Seed = g.base.Sender, seedOf(g.seed, g.Name, "jitter")
		if g.Workers > 0 {
			stream.Workers = &sim.Workers{
				Count: int(g.workers()), Start: g.offset + g.Start, Stop: g.offset + g.stop, Requests: g.workerRequests,
			}
		}
		if g.Client == nil {
			continue
		}
		if err := table.add(g, stream); err != nil {
			return nil, err
		}
	}
	for _, throttle := range throttles {
		table.change(throttle, t.Streams)
	}
	if slices.ContainsFunc(table.clients.Settings, func(c *sim.Client) bool { return c.QPS == 0 && c.Burst > 0 }) {
		return nil, s.Error("conflicting-key", "burst has no meaning for a client with no throttle", "give it a qps")
	}
	table.clients.Objects = table.objects.Len()
	return client.Apply(t, table.clients)
}

// A clientTable numbers the distinct clients, and the objects that their recorders tell apart.
// Senders of different streams share a client if they have the same clientAttributes and the same settings.
type clientTable struct {
	clients        sim.Clients
	settings       []sim.Client // the distinct ones, without their presets' names
	names, objects intern.Table
}

func (t *clientTable) add(g *generator, stream *sim.ClientStream) error {
	settings := *g.Client
	settings.Preset, settings.QPSSetting = "", ""
	if !slices.Contains(t.settings, settings) {
		t.settings = append(t.settings, settings)
	}
	prefix := binary.BigEndian.AppendUint32(nil, uint32(slices.Index(t.settings, settings)))
	names := g.templates(clientAttributes)
	stream.ClientOf = make([]int32, g.Senders)
	var key []byte
	for sender := range g.Senders {
		key = append(key[:0], prefix...)
		for _, template := range names {
			key = append(template.Append(key, sender), 0)
		}
		id := t.names.ID(string(key))
		if int(id) == len(t.clients.Settings) {
			t.clients.Settings = append(t.clients.Settings, g.Client)
		}
		stream.ClientOf[sender] = id
	}
	if !g.Client.Recorder {
		return nil
	}
	return t.addObjects(g, stream)
}

func (t *clientTable) addObjects(g *generator, stream *sim.ClientStream) error {
	eventType, err := g.eventType()
	if err != nil {
		return err
	}
	parts := g.templates(objectAttributes)
	stream.ObjectOf = make([]int32, g.Senders)
	var key []byte
	for sender := range g.Senders {
		key = binary.BigEndian.AppendUint32(key[:0], uint32(stream.ClientOf[sender]))
		for _, template := range parts {
			key = template.Append(key, sender) // client-go too joins them with nothing in between
		}
		stream.ObjectOf[sender] = t.objects.ID(string(append(key, eventType...)))
	}
	return nil
}

// change applies a throttle to whole clients, so a stream that shares one with the named stream changes too.
func (t *clientTable) change(throttle Throttle, names []string) {
	changed := map[*sim.Client]*sim.Client{}
	for i, stream := range t.clients.Streams {
		if throttle.Stream != "" && throttle.Stream != names[i] {
			continue
		}
		for _, id := range stream.ClientOf {
			old := t.clients.Settings[id]
			if changed[old] == nil {
				changed[old] = throttle.appliedTo(*old)
				changed[changed[old]] = changed[old]
			}
			t.clients.Settings[id] = changed[old]
		}
	}
}

func (t Throttle) appliedTo(c sim.Client) *sim.Client {
	if t.QPS > 0 {
		c.QPS = t.QPS
	}
	if t.Burst > 0 {
		c.Burst = t.Burst
	}
	if c.QPS > 0 && c.Burst == 0 {
		c.Burst = scenarios.DefaultBurst
	}
	return &c
}

// attribute returns one of the stream's attributes, or nil. An object's namespace is by default the event's.
func (g *generator) attribute(name string) *scenarios.Attribute {
	for i := range g.Attributes {
		if g.Attributes[i].Name == name {
			return &g.Attributes[i]
		}
	}
	if name == "object.namespace" {
		return g.attribute("namespace")
	}
	return nil
}

// templates returns the values of some attributes, with an empty template for one that is unset.
func (g *generator) templates(names []string) []scenarios.Template {
	templates := make([]scenarios.Template, len(names))
	for i, name := range names {
		if a := g.attribute(name); a != nil {
			templates[i] = a.Value
		}
	}
	return templates
}

// eventType returns Normal or Warning, the only types that a recorder takes.
func (g *generator) eventType() (string, error) {
	a := g.attribute(typeAttribute)
	if a == nil {
		return "Normal", nil
	}
	for _, known := range []string{"Normal", "Warning"} {
		if strings.EqualFold(string(a.Value.Append(nil, 0)), known) {
			return known, nil
		}
	}
	return "", a.Error("bad-value", "a recorder drops every event whose type is neither Normal nor Warning",
		"write type: Normal or type: Warning")
}

// workers returns how many workers the stream has at its scale.
func (g *generator) workers() float64 { return max(1, math.Round(float64(g.Workers)*g.scale)) }

// workerRequests opens what the stream's workers send. The clients' loop gives the requests their times.
func (g *generator) workerRequests() sim.Reader {
	endless := arrivals(func(buf []limiter.Event) int {
		clear(buf)
		return len(buf)
	})
	if g.Count > 0 {
		return g.events(atMost(endless, g.Count))
	}
	return g.events(endless)
}

func (g *generator) checkClient() error {
	if g.Workers > 0 && g.workers() > maxWorkers {
		return g.Error("past-limit", "this passes the limit of 1 million workers in a stream", "lower workers")
	}
	if g.Client != nil && g.Client.Recorder && g.base.Observed == limiter.Exempt {
		return g.Error("conflicting-key",
			fmt.Sprintf("this client is the core/v1 recorder, which does not write through %s", limiter.ExemptAPI),
			"remove the client or the api attribute")
	}
	return nil
}
