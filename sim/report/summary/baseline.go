package summary

import (
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/tally"
)

// changeRows is how many gains, losses or moves a screen shows for each config.
const changeRows = 6

// changeSentences says, for each config, who gains and loses most against the baseline.
func changeSentences(runs []*tally.Result) (lines []string) {
	for _, r := range withChanges(runs) {
		c := r.Change
		who := largestEffect(c.Losses, "loses") + " " + largestEffect(c.Gains, "gains")
		if c.RejectedBefore != r.Rejected && len(c.Losses)+len(c.Gains) == 0 {
			who = "The traffic does not say whose they are."
		}
		lines = append(lines, fmt.Sprintf("From the baseline to %s, predicted rejections go from %s to %s. %s",
			r.Config, report.Int(c.RejectedBefore).Text, report.Int(r.Rejected).Text, who))
		if len(c.Moves) > 0 {
			lines = append(lines, moveSentence(c.Moves))
		}
	}
	return lines
}

func withChanges(runs []*tally.Result) []*tally.Result {
	return slices.DeleteFunc(slices.Clone(runs), func(r *tally.Result) bool { return r.Change == nil })
}

func largestEffect(effects []tally.Effect, verb string) string {
	if len(effects) == 0 {
		return "Nobody " + verb + "."
	}
	e := effects[0]
	return fmt.Sprintf("The %s %s most, from %s rejected to %s.",
		partyName(e.Party), verb, report.Int(e.RejectedBefore).Text, report.Int(e.Rejected).Text)
}

func moveSentence(moves []tally.Move) string {
	parties := map[tally.Party]bool{}
	for _, m := range moves {
		parties[m.Party] = true
	}
	m := moves[0]
	if len(parties) == 1 && len(moves) == 1 {
		return fmt.Sprintf("The %s moves from the %s %s to %s.", partyName(m.Party), m.Label, m.From, m.To)
	}
	return fmt.Sprintf("Requests of %s move to another %s. The most are those of %s, from %s to %s.",
		words.Count(int64(len(parties)), m.By), m.Label, keyName(m.Name), m.From, m.To)
}

func partyName(p tally.Party) string { return p.By + " " + keyName(p.Name) }

// changeSections lists who gains, loses or moves against the baseline.
func changeSections(runs []*tally.Result) []report.Section {
	changed := withChanges(runs)
	if len(changed) == 0 {
		return nil
	}
	noun := changed[0].Noun() + "s"
	effects := func(of func(*tally.Change) []tally.Effect) *report.Table {
		columns := []string{"who", noun, "rejected under the baseline", "rejected now"}
		return topByConfig(changed, changeRows, columns, func(r *tally.Result) (rows [][]report.Cell) {
			for _, e := range of(r.Change) {
				rows = append(rows,
					[]report.Cell{
						report.Text(partyName(e.Party)), report.Int(e.Events), report.Int(e.RejectedBefore),
						report.Int(e.Rejected),
					})
			}
			return rows
		})
	}
	columns := []string{"who", noun, "move to another", "under the baseline", "now"}
	moves := topByConfig(changed, changeRows, columns, func(r *tally.Result) (rows [][]report.Cell) {
		for _, m := range r.Change.Moves {
			rows = append(rows,
				[]report.Cell{
					report.Text(partyName(m.Party)), report.Int(m.Events), report.Text(m.Label), report.Text(m.From),
					report.Text(m.To),
				})
		}
		return rows
	})
	return []report.Section{
		{Heading: "Who loses (predicted)", Table: effects(func(c *tally.Change) []tally.Effect { return c.Losses })},
		{Heading: "Who gains (predicted)", Table: effects(func(c *tally.Change) []tally.Effect { return c.Gains })},
		{Heading: "Who moves", Table: moves},
	}
}
