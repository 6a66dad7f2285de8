package explain

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/client"
	"github.com/ratelab/ratelab/sim/explain/incident"
	"github.com/ratelab/ratelab/sim/explain/throttle"
)

// namedSenders is how many senders a sentence lists.
const namedSenders = 3

// clock writes a time of the trace as its reader would look it up.
func (e *Explanation) clock(at sim.Seconds) string {
	t := e.log.Traffic
	if t.Origin.IsZero() {
		return at.String()
	}
	layout := time.TimeOnly
	if t.End > 12*time.Hour {
		layout = time.DateTime
	}
	return t.Origin.Add(time.Duration(at)).UTC().Format(layout)
}

// period writes "From 10:21:10 to 10:21:17 UTC".
func (e *Explanation) period(from, to sim.Seconds) string {
	first, last, zone := e.clock(from), e.clock(to), " UTC"
	if e.log.Traffic.Origin.IsZero() {
		zone = ""
	}
	if first == last {
		return "At " + first + zone
	}
	return "From " + first + " to " + last + zone
}

func capitalized(text string) string {
	letters := []rune(text)
	letters[0] = unicode.ToUpper(letters[0])
	return string(letters)
}

func percent(share float64) string {
	const whole = 10_000
	return words.Share(int64(math.Round(share*whole)), whole)
}

// series joins the first few of some senders, and counts the rest.
func series(shares []incident.Share, describe func(incident.Share) string) string {
	var parts []string
	for _, s := range shares[:min(namedSenders, len(shares))] {
		parts = append(parts, describe(s))
	}
	return english.OxfordWordSeries(parts, "and")
}

// story tells of one incident.
func (e *Explanation) story(in entry) string {
	server := ""
	if in.Replica != nil {
		server = fmt.Sprintf(" on server %d", *in.Replica)
	}
	sentences := []string{
		fmt.Sprintf("%s, %s%s rejected %s.", e.period(in.From, in.To), in.Title, server, in.count(in.Rejected)),
		in.blame(), in.harm(), in.remedy(),
	}
	return strings.Join(strings.Fields(strings.Join(sentences, " ")), " ")
}

func (in entry) count(n int64) string { return words.Count(n, in.account.Noun) }

func (in entry) blame() string {
	switch {
	case len(in.TopSenders[0].Attributes) == 0:
		return "The log does not say who sent them."
	case in.Limit.MayBeKeyed:
		return ""
	case in.Culprit != nil && in.CulpritShare < incident.CulpritShare:
		return fmt.Sprintf("%s sent the most, and more than its fair share.", capitalized(in.Culprit.String()))
	case in.Culprit != nil && in.Limit.Use != nil:
		return fmt.Sprintf("%s made up %s of its %s.",
			capitalized(in.Culprit.String()), percent(in.CulpritShare), in.account.Allowance)
	case in.Culprit != nil && in.CulpritShare == 1 && in.Senders > 1 && len(in.Victims) == 0:
		return fmt.Sprintf("%s used all of its %s, and the most went to %s.",
			capitalized(in.Culprit.String()), in.account.Allowance, in.topSenders())
	case in.Culprit != nil:
		return fmt.Sprintf("%s used %s of its %s.",
			capitalized(in.Culprit.String()), percent(in.CulpritShare), in.account.Allowance)
	}
	return fmt.Sprintf("No one sender is to blame: %s shared it, and the largest were %s.",
		words.Count(int64(in.Senders), "sender"), in.topSenders())
}

func (in entry) topSenders() string {
	return series(in.TopSenders, func(s incident.Share) string { return s.String() + " with " + percent(s.Used) })
}

func (in entry) harm() string {
	if len(in.Victims) == 0 {
		if in.Culprit == nil {
			return ""
		}
		return "This limit rejected nobody else."
	}
	losses := series(in.Victims, func(s incident.Share) string {
		return fmt.Sprintf("%s lost %s of %s", s, humanize.Comma(s.Rejected), humanize.Comma(s.Events))
	})
	total := in.count(in.VictimsRejected())
	switch many := len(in.Victims) > namedSenders; {
	case in.Culprit != nil && many:
		return fmt.Sprintf("That cost %s %s. Worst hit, %s.",
			words.Count(int64(len(in.Victims)), "other sender"), total, losses)
	case in.Culprit != nil:
		return fmt.Sprintf("That cost others %s: %s.", total, losses)
	case many:
		return fmt.Sprintf("Of the %s that were hit, %s.", words.Count(int64(len(in.Victims)), "sender"), losses)
	}
	return capitalized(losses) + "."
}

func (in entry) remedy() string {
	const lead = "Replayed with the change below, "
	switch after := in.AfterChange; {
	case after == nil:
		return ""
	case after.Rejected == 0:
		return lead + "none of these is rejected."
	case in.Culprit == nil || len(in.Victims) == 0:
		return lead + humanize.Comma(after.Rejected) + " of these are still rejected."
	default:
		return fmt.Sprintf("%sthe others lose %s of these, and the flood %s.",
			lead, incident.NoneOr(after.VictimsRejected), incident.NoneOr(after.Rejected-after.VictimsRejected))
	}
}

// heldBackStory tells of one client that looks held back.
func (e *Explanation) heldBackStory(h throttle.HeldBack) string {
	when := e.period(h.From, h.To)
	if h.Cause == throttle.Throttle {
		story := fmt.Sprintf("%s, %s looks held back by its client's throttle: after a burst of about %s, it sent %s "+
			"at a steady %s a second.", when, h.Client(), incident.Figure(h.Burst), words.Count(h.Events, "event"),
			incident.Figure(h.QPS))
		return story + fmt.Sprintf(" Events wait in the client, and a core/v1 recorder drops new ones while %s are "+
			"waiting. If its events come late or go missing, raise its QPS and burst, "+
			"but no higher than the server's limits allow.",
			humanize.Comma(client.QueueLength))
	}
	objects := h.Object
	if h.Namespace != "" {
		objects += " in " + h.Namespace
	}
	if h.Objects > 1 {
		objects += " and " + words.Count(h.Objects-1, "other object")
	}
	return fmt.Sprintf("%s, %s looks held back by its client's spam filter: its events about %s stop at what the "+
		"filter "+
		"lets through, which is %d of a type and then one every %s. The client drops the rest, and no setting of the "+
		"server changes that.", when, h.Client(), objects, client.SpamBurst, words.Clock(client.SpamRefill))
}
