package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// benchstat compares the units in which less is better. Its level is stricter
// than the usual 0.05, since one false alarm among dozens of rows fails the job.
func benchstat(ctx context.Context, format string, base, head *revision) (string, error) {
	return output(ctx, ".", "go", "tool", "benchstat", "-format", format, "-alpha", "0.01",
		"-filter", ".unit:(sec/op OR B/op OR allocs/op)", "base="+base.samples, "head="+head.samples)
}

// The columns of benchstat's CSV. A table's heading has the unit over the medians.
const (
	nameColumn   = 0
	baseColumn   = 1
	headColumn   = 3
	changeColumn = 5 // "~" unless the difference is significant
)

// judge lists the rows of benchstat's CSV that grew significantly, and by more than threshold per cent.
func judge(table string, threshold float64) (regressions []string, err error) {
	reader := csv.NewReader(strings.NewReader(table))
	reader.FieldsPerRecord = -1
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	unit, compared := "", false
	for _, row := range rows {
		switch {
		case len(row) <= changeColumn || row[nameColumn] == "geomean":
		case row[nameColumn] == "":
			unit = row[baseColumn]
		case row[changeColumn] != "":
			base, baseErr := strconv.ParseFloat(row[baseColumn], 64)
			head, headErr := strconv.ParseFloat(row[headColumn], 64)
			if err := errors.Join(baseErr, headErr); err != nil {
				return nil, fmt.Errorf("reading benchstat's table: %w", err)
			}
			compared = true
			if row[changeColumn] != "~" && head > base*(1+threshold/100) {
				regressions = append(regressions, row[nameColumn]+" in "+unit)
			}
		}
	}
	if !compared {
		return nil, errors.New("the revisions have no benchmark in common that -bench selects")
	}
	return regressions, nil
}
