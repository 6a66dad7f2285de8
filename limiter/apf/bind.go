package apf

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf/engine"
	"github.com/ratelab/ratelab/limiter/apf/match"
)

// maxLevelsTimesSenders bounds the memory of the levels' keys, at 4 bytes each.
const maxLevelsTimesSenders = 250_000_000

// A replay is a policy with the senders of some traffic sorted into its levels and flows.
type replay struct {
	*Policy
	senders *limiter.Senders
	classes []engine.Class // by sender

	flows    []flow
	clients  []client
	clientOf []int32 // by sender; noClient for one that bypasses the levels
}

const noClient = -1

// A flow is the requests that share a hand of queues.
type flow struct {
	level, schema int
	by            string // match.ByUser or match.ByNamespace; empty if the schema has one flow
	distinguisher string // the user or the namespace
	key           int32  // among its level's keys
}

// A client is one user's part of a flow.
type client struct {
	flow int32
	user string
}

// Bind classifies the senders. Each priority level is a limit, and its keys are its flows.
func (p *Policy) Bind(senders *limiter.Senders) (*limiter.Binding, error) {
	if err := p.checkBindable(senders); err != nil {
		return nil, err
	}
	classes, err := Classify(p.config, senders, p.server)
	if err != nil {
		return nil, err
	}
	r := &replay{Policy: p, senders: senders, classes: classes}
	r.findFlows()
	return &limiter.Binding{
		Kind: Kind, Limits: r.limits(), Labels: r.labels(), Findings: r.assumptions(), Diagnose: r.diagnose,
		Stepper: &limiter.StepperSpec{
			New: func(replicas int, origin time.Time) limiter.Stepper { return newStepper(r, replicas, origin) },
		},
	}, nil
}

func (p *Policy) checkBindable(senders *limiter.Senders) error {
	switch levels := len(p.config.Levels); {
	case p.unusable != nil:
		return p.unusable
	case senders.HasNoColumnFor("user", "groups") || senders.HasNoColumnFor("verb"):
		return errors.New("the trace does not say who sent each request and with which verb, " +
			"so no FlowSchema can be matched\n" +
			"  fix: give an audit log, or a trace with the columns user, groups, verb, resource, namespace and latency")
	case levels*senders.Count > maxLevelsTimesSenders:
		return fmt.Errorf("%s times %s is past the limit of 250 million\n  fix: replay a shorter part of the traffic",
			words.Count(int64(levels), "priority level"), words.Count(int64(senders.Count), "distinct sender"))
	}
	return nil
}

func (r *replay) findFlows() {
	flowIDs, clientIDs := map[flow]int32{}, map[client]int32{}
	users := r.senders.Keys("apf users", func() *limiter.Keys { return r.senders.KeysBy(match.ByUser) })
	r.clientOf = slices.Repeat([]int32{noClient}, len(r.classes))
	for sender, class := range r.classes {
		if class.Level == engine.Bypass {
			continue
		}
		f := flow{level: class.Level, schema: class.Schema}
		f.by = match.DistinguishedBy(r.config.Schemas[class.Schema].FlowSchema)
		f.distinguisher, _ = r.senders.Columns[f.by].Value(int32(sender))
		c := client{flow: number(flowIDs, &r.flows, f), user: users.Names[users.Of[sender]]}
		r.clientOf[sender] = number(clientIDs, &r.clients, c)
	}
}

// number returns an item's index in a list, and appends the item if it is new.
func number[T comparable](indexes map[T]int32, list *[]T, item T) int32 {
	index, known := indexes[item]
	if !known {
		index = int32(len(*list))
		indexes[item], *list = index, append(*list, item)
	}
	return index
}

// nameOf names a flow by its user or namespace, and by its schema if it has neither.
func (r *replay) nameOf(f flow) string {
	switch {
	case f.distinguisher != "":
		return f.distinguisher
	case f.by == "":
		return "(all of " + r.config.Schemas[f.schema].Name + ")"
	}
	return "(no " + f.by + ")"
}

func (r *replay) limits() []limiter.Limit {
	limits := make([]limiter.Limit, len(r.config.Levels))
	for i, setting := range r.Settings() {
		keys := &limiter.Keys{Of: slices.Repeat([]int32{limiter.NotCovered}, len(r.classes))}
		limits[i] = limiter.Limit{Setting: setting, Keys: keys}
	}
	type levelName struct {
		level int
		name  string
	}
	schemas := map[levelName]int{} // how many of a level's schemas have a flow of that name
	for _, f := range r.flows {
		schemas[levelName{f.level, r.nameOf(f)}]++
	}
	for i := range r.flows {
		f := &r.flows[i]
		name, keys := r.nameOf(*f), limits[f.level].Keys
		if schemas[levelName{f.level, name}] > 1 {
			name += " in " + r.config.Schemas[f.schema].Name
		}
		f.key, keys.Names = int32(len(keys.Names)), append(keys.Names, name)
	}
	for sender, c := range r.clientOf {
		if c != noClient {
			f := &r.flows[r.clients[c].flow]
			limits[f.level].Keys.Of[sender] = f.key
		}
	}
	return limits
}

// The columns that a decisions file gains.
const (
	SchemaColumn = "flow_schema"
	LevelColumn  = "priority_level"
)

func (r *replay) labels() []limiter.Label {
	schemas, levels := &limiter.Keys{}, &limiter.Keys{}
	for _, s := range r.config.Schemas {
		schemas.Names = append(schemas.Names, s.Name)
	}
	for _, l := range r.config.Levels {
		levels.Names = append(levels.Names, l.Name)
	}
	for _, class := range r.classes {
		schema, level := int32(class.Schema), int32(class.Level)
		if class.Level == engine.Bypass {
			schema, level = limiter.NotCovered, limiter.NotCovered
		}
		schemas.Of, levels.Of = append(schemas.Of, schema), append(levels.Of, level)
	}
	return []limiter.Label{
		{Column: SchemaColumn, Keys: schemas},
		{Column: LevelColumn, Keys: levels, Noun: "priority level"},
	}
}
