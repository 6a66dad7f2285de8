package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/trace"
	"github.com/ratelab/ratelab/sim/trace/table"
)

// bindTraceFormat adds the flags that say how to read a trace.
func bindTraceFormat(c *cobra.Command, o *job.Options) {
	formats := strings.Join(trace.FormatNames(), ", ")
	c.Flags().Var(parsedFlag{"name", func(text string) error {
		o.Format = strings.ToLower(text)
		if !slices.Contains(trace.FormatNames(), o.Format) {
			return fmt.Errorf("use one of %s", formats)
		}
		return nil
	}}, "format", "read a trace as this format, if its content leaves a doubt: "+formats)
	completeWith(c, "format", trace.FormatNames()...)

	c.Flags().Var(parsedFlag{"name=column", func(text string) error { return setColumn(o.Columns, text) }},
		"column", "say where a trace has a value, such as tokens=in+out, latency=took:ms or verdict=status")
}

func setColumn(columns map[string]string, text string) error {
	name, column, _ := strings.Cut(text, "=")
	name = table.UsualName(name)
	earlier, repeated := columns[name]
	switch {
	case name == "" || column == "":
		return errors.New("write ratelab's name and then the file's, such as tokens=total_tokens")
	case repeated && earlier != column && name == table.RoleNames[table.Tokens]:
		return fmt.Errorf("tokens is given twice; to add the columns up, write --column tokens=%s+%s", earlier, column)
	case repeated && earlier != column:
		return fmt.Errorf("%s is given twice; keep one", name)
	}
	columns[name] = column
	return nil
}
