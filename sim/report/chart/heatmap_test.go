package chart

import (
	"slices"
	"testing"
)

func TestMergedCellsShowTheWorst(t *testing.T) {
	h := HeatMap{Columns: []string{"1", "2", "3"}, Rows: []string{"a", "b"}, Cells: [][]Cell{
		{{0, 10, true}, {1, 10, true}, {0, 10, true}},
		{{3, 100, false}, {0, 10, true}, {1, 50, true}},
	}}.merged(2, 2)
	if want := []Cell{{1, 10, false}, {1, 50, true}}; len(h.Cells) != 1 || !slices.Equal(h.Cells[0], want) ||
		!slices.Equal(h.Columns, []string{"1", "3"}) {
		t.Errorf("got %v under %v, want %v", h.Cells, h.Columns, want)
	}
}
