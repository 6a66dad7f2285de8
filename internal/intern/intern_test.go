package intern

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"
)

func names(count, distinct int) []string {
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprintf("system:serviceaccount:tenant-%d:default", random.IntN(distinct))
	}
	return texts
}

func TestTableNumbersLikeAMap(t *testing.T) {
	var table Table
	for range 2 {
		want := map[string]int32{}
		for i, text := range append(names(20_000, 5_000), "", "") {
			wantID, known := want[text]
			if id, found := table.Find(text); found != known || found && id != wantID {
				t.Fatalf("Find(%q) = %d, %t, want %d, %t", text, id, found, wantID, known)
			}
			if !known {
				want[text] = int32(len(want))
			}
			number := table.ID
			if i%2 == 0 {
				number = table.Copy
			}
			if id := number(text); id != want[text] || table.Text(id) != text || table.Len() != len(want) {
				t.Fatalf("%q has the ID %d, want %d", text, id, want[text])
			}
			if i == 1000 {
				table.Grow(3000)
			}
		}
		table.Reset()
	}
}

func TestCopyOutlivesTheBytes(t *testing.T) {
	var table Table
	buffer := []byte("first")
	table.Copy(unsafe.String(&buffer[0], len(buffer)))
	copy(buffer, "other")
	table.Copy(unsafe.String(&buffer[0], len(buffer)))
	if got := table.Texts(); !slices.Equal(got, []string{"first", "other"}) {
		t.Errorf("the table holds %q", got)
	}
}

func BenchmarkIntern(b *testing.B) {
	for _, distinct := range []int{1000, 1_000_000} {
		texts := names(2_000_000, distinct)
		b.Run(fmt.Sprintf("distinct=%d/table", distinct), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				var table Table
				for _, text := range texts {
					table.Copy(text)
				}
			}
		})
		b.Run(fmt.Sprintf("distinct=%d/map", distinct), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				ids := map[string]int32{}
				var byID []string
				for _, text := range texts {
					if _, known := ids[text]; !known {
						text = strings.Clone(text)
						ids[text], byID = int32(len(byID)), append(byID, text)
					}
				}
			}
		})
	}
}
