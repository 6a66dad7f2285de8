package report

import "github.com/ratelab/ratelab/scenarios"

// Scenarios lists the built-in scenarios.
func Scenarios(entries []scenarios.Entry) Output {
	table := &Table{Columns: []string{"name", "question"}, Uncut: true}
	for _, e := range entries {
		table.Add(Text(e.Name), Text(e.Description))
	}
	usage := "`ratelab run NAME` runs one, and `ratelab scenarios NAME` prints it. The default is " +
		scenarios.Default + "."
	return Output{
		Document: Document{Sections: []Section{{Table: table}, {Lines: []string{usage}}}},
		CSV:      table,
		JSON: AsJSON(struct {
			Version   int               `json:"version"`
			Scenarios []scenarios.Entry `json:"scenarios"`
		}{JSONVersion, entries}),
	}
}
