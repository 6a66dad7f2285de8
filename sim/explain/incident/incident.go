package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// An Incident is a period in which one bucket of one limit rejected events.
type Incident struct {
	From     sim.Seconds `json:"from"` // the first rejection
	To       sim.Seconds `json:"to"`   // the last
	Name     string      `json:"limit"`
	Key      string      `json:"key,omitempty"`
	Replica  *uint8      `json:"replica,omitempty"` // only if there are several
	Events   int64       `json:"events"`            // those that the bucket decided since it began to drain
	Rejected int64       `json:"rejected"`

	// Culprit is unset if no one sender is to blame. Victims are the other senders that lost
	// events, the worst hit first. TopSenders are those that used the most of the allowance.
	Culprit      *Sender `json:"culprit,omitempty"`
	CulpritShare float64 `json:"culpritShare,omitempty"`
	Victims      []Share `json:"victims"`
	TopSenders   []Share `json:"topSenders"`
	Senders      int     `json:"senders"`

	AfterChange *AfterChange `json:"afterChange,omitempty"` // unset if no change was replayed

	Limit   *Limit  `json:"-"`
	Title   string  `json:"-"`
	Bucket  []int32 `json:"-"` // all its bucket's events, as indexes into Log.Events
	Decided []int32 `json:"-"` // those that Events counts
}

// A Share is one sender's part in an incident.
type Share struct {
	Sender
	Events   int64   `json:"events"`
	Rejected int64   `json:"rejected"`
	Used     float64 `json:"share"` // of the allowance, from 0 to 1
}

// AfterChange counts the incident's rejected events that a replay under the advised change still rejects.
type AfterChange struct {
	Rejected        int64 `json:"rejected"`
	VictimsRejected int64 `json:"victimsRejected"`
}

// VictimsRejected counts what the victims lost.
func (in *Incident) VictimsRejected() (n int64) {
	for _, v := range in.Victims {
		n += v.Rejected
	}
	return n
}

// CompareHarm orders incidents by what bystanders lost, and then by all that was rejected.
func CompareHarm(a, b *Incident) int {
	return cmp.Or(cmp.Compare(a.VictimsRejected(), b.VictimsRejected()), cmp.Compare(a.Rejected, b.Rejected))
}

// SetAfterChange takes a replay's verdicts, by index into Log.Events.
func (in *Incident) SetAfterChange(rejected []bool) {
	in.AfterChange = &AfterChange{}
	log := in.Limit.Log
	for _, i := range in.Decided {
		event := &log.Events[i]
		if !rejected[i] || !in.Limit.Rejects(event) || !log.Counts(event) {
			continue
		}
		in.AfterChange.Rejected++
		if in.Culprit == nil || !in.Culprit.Sent(event) {
			in.AfterChange.VictimsRejected++
		}
	}
}

const (
	// CulpritShare is how much of the allowance one sender must have used, to be blamed.
	CulpritShare = 0.8
	topSenders   = 5

	// Two rejections are in one episode unless the bucket filled between them and they are
	// shortPause apart, or they are longPause apart. Episodes with one culprit join across samePause.
	shortPause = time.Second
	samePause  = 10 * time.Second
	longPause  = 10 * time.Minute
)

// An episode is a range of positions in a bucket: from where it began to drain, to its last rejection.
type episode struct{ drained, first, last int }

// Incidents finds those of each of the limit's buckets.
func (l *Limit) Incidents(buckets []Bucket, senders *Senders) (all []*Incident) {
	for _, b := range buckets {
		if b.Rejected == 0 {
			continue
		}
		var joined []episode
		var incidents []*Incident // nil where episodes were joined
		var before *Incident
		for _, e := range l.episodes(b.Events) {
			in := l.describe(b.Events, e, senders)
			if last := len(joined) - 1; last >= 0 && continues(before, in) {
				joined[last].last, incidents[last] = e.last, nil
			} else {
				joined, incidents = append(joined, e), append(incidents, in)
			}
			before = in
		}
		for i, in := range incidents {
			if in == nil {
				in = l.describe(b.Events, joined[i], senders)
			}
			all = append(all, in)
		}
	}
	return all
}

func continues(before, next *Incident) bool {
	if time.Duration(next.From-before.To) > samePause {
		return false
	}
	if before.Culprit == nil || next.Culprit == nil {
		return before.Culprit == next.Culprit
	}
	return before.Culprit.id == next.Culprit.id
}

// episodes follows a bucket's level, to tell when it was last full before each rejection.
func (l *Limit) episodes(bucket []int32) (episodes []episode) {
	at := func(position int) time.Duration { return l.Log.Events[bucket[position]].At }
	deficit, full := 0.0, 0
	for position, i := range bucket {
		event := &l.Log.Events[i]
		if l.Capacity > 0 {
			deficit -= l.Rate * (event.At - at(max(0, position-1))).Seconds()
			if deficit <= 0 {
				deficit, full = 0, position
			}
		}
		for l.Capacity == 0 && at(full) < event.At-l.Memory {
			full++
		}
		if !l.Rejects(event) {
			deficit = min(deficit+1, l.Capacity)
			continue
		}
		deficit = max(deficit, l.Capacity-1) // whatever was thought, the bucket is empty now
		if !l.Log.Counts(event) {
			continue
		}
		drained := full
		if len(episodes) > 0 {
			current := &episodes[len(episodes)-1]
			if pause := event.At - at(current.last); pause < shortPause || full <= current.last && pause < longPause {
				current.last = position
				continue
			}
			drained = max(full, current.last+1)
		}
		episodes = append(episodes, episode{drained, position, position})
	}
	return episodes
}

func (l *Limit) describe(bucket []int32, e episode, senders *Senders) *Incident {
	first, last := &l.Log.Events[bucket[e.first]], &l.Log.Events[bucket[e.last]]
	in := &Incident{
		From: sim.Seconds(first.At), To: sim.Seconds(last.At), Name: l.Name, Key: l.Keys.Names[l.Keys.Of[first.Sender]],
		Limit: l, Title: l.Title(first.Sender), Bucket: bucket,
		Decided: bucket[e.drained : e.last+1], Victims: []Share{},
	}
	if l.Log.Traffic.Replicas > 1 {
		in.Replica = &first.Replica
	}
	shares := l.shares(in.Decided, senders)
	in.Senders = len(shares)
	id, used, found := culprit(shares)
	if !found && l.Fair {
		id, used, found = soleLoser(shares)
	}
	if !found && l.PerTenant {
		id, used, found = identity{shares[0].id[0], anyone}, 1, true
	}
	if found && len(senders.keys) > 0 && !l.MayBeKeyed {
		in.Culprit, in.CulpritShare = new(senders.named(id)), used
	}
	for i, s := range shares {
		in.Events += s.Events
		in.Rejected += s.Rejected
		isVictim := s.Rejected > 0 && len(senders.keys) > 0 && (in.Culprit == nil || !in.Culprit.id.covers(s.id))
		if isVictim || i < topSenders {
			s.Sender = senders.named(s.id)
		}
		if isVictim {
			in.Victims = append(in.Victims, s)
		}
		if i < topSenders {
			in.TopSenders = append(in.TopSenders, s)
		}
	}
	slices.SortStableFunc(in.Victims, func(a, b Share) int { return cmp.Compare(b.Rejected, a.Rejected) })
	return in
}

// shares counts the events by sender, and puts first those that used the most.
func (l *Limit) shares(decided []int32, senders *Senders) (shares []Share) {
	positions := map[identity]int{}
	total := 0.0
	for _, i := range decided {
		event := &l.Log.Events[i]
		id := senders.identify(event.Sender)
		position, known := positions[id]
		if !known {
			position, positions[id] = len(shares), len(shares)
			shares = append(shares, Share{Sender: Sender{id: id}})
		}
		s, used := &shares[position], l.used(event)
		s.Events++
		s.Used += used
		total += used
		if l.Rejects(event) && l.Log.Counts(event) {
			s.Rejected++
		}
	}
	for i := range shares {
		if total > 0 {
			shares[i].Used /= total
		} else { // the log shows nothing admitted, so demand is all there is to go by
			shares[i].Used = float64(shares[i].Events) / float64(len(decided))
		}
	}
	slices.SortStableFunc(shares, func(a, b Share) int { return cmp.Compare(b.Used, a.Used) })
	return shares
}

func (l *Limit) used(event *limiter.Event) float64 {
	switch {
	case l.Use != nil:
		return l.Use(event)
	case l.Rejects(event):
		return 0
	}
	return 1
}

// soleLoser blames the sender of the most events if it alone was rejected, and more than by chance.
func soleLoser(shares []Share) (id identity, used float64, found bool) {
	const leastRejected = 3
	busiest := slices.MaxFunc(shares, func(a, b Share) int { return cmp.Compare(a.Events, b.Events) })
	othersLost := slices.ContainsFunc(shares, func(s Share) bool { return s.Rejected > 0 && s.id != busiest.id })
	return busiest.id, busiest.Used, !othersLost && busiest.Rejected >= leastRejected
}

// culprit blames one sender or, failing that, all those that share one attribute, such as a namespace.
// An attribute that every sender shares blames nobody.
func culprit(shares []Share) (id identity, used float64, found bool) {
	if shares[0].Used >= CulpritShare {
		return shares[0].id, shares[0].Used, true
	}
	for attribute := range id {
		byValue := map[int32]float64{}
		for _, s := range shares {
			byValue[s.id[attribute]] += s.Used
		}
		for value := range byValue {
			if byValue[value] >= CulpritShare && len(byValue) > 1 {
				id = identity{anyone, anyone}
				id[attribute] = value
				return id, byValue[value], true
			}
		}
	}
	return id, 0, false
}
