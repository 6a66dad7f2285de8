package table

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"github.com/ratelab/ratelab/internal/filetype"
	"github.com/ratelab/ratelab/internal/jsonscan"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/gateway"
	"github.com/ratelab/ratelab/sim/trace/jsondoc"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// notRequests describes what else a proxy's container writes.
const notRequests = "lines that are not requests"

// findsGateways is false if the user has said how to read the file.
func (t *Tables) findsGateways() bool {
	_, namesTime := t.renames[RoleNames[Time]]
	return !namesTime && !t.options.Plain
}

// GatewayInJSON returns the format of a gateway's log in JSON, or nil. A file that has ratelab's own
// time column is read by its own columns.
func (t *Tables) GatewayInJSON(head string) *gateway.Format {
	preset := gateway.WithKeysIn(head)
	if preset == nil || !t.findsGateways() {
		return nil
	}
	for w := jsonscan.Members(head[max(0, strings.IndexByte(head, '{')):]); w.Next(); {
		if strings.EqualFold(w.Key, RoleNames[Time]) {
			return nil
		}
	}
	return preset
}

// Gateway returns the format of a gateway's log.
func (t *Tables) Gateway(head string, preset *gateway.Format) (*record.Format, *record.Error) {
	inJSON := gateway.WithKeysIn(head)
	switch {
	case inJSON != nil && (inJSON == preset || slices.Equal(inJSON.Columns, preset.Columns)):
		return t.gatewayJSON(head, inJSON), nil
	case preset.Layout == nil:
		return t.csv(head, preset)
	}
	file := &tableFile{tables: t, columns: t.newColumns(preset)}
	h := &header{names: preset.Layout.Names}
	if bad := h.resolve(file.columns); bad != nil {
		return nil, bad
	}
	return file.format("", record.CutLines, func() record.Parser {
		return &textParser{rowParser: file.newRowParser(), layout: preset.Layout, uses: h.uses}
	}), nil
}

func (t *Tables) gatewayJSON(head string, preset *gateway.Format) *record.Format {
	file := &tableFile{tables: t, columns: t.newColumns(preset)}
	format := file.format("", record.CutLines, file.newJSONParser)
	// Envoy's own messages start with a bracket too, and may come before the first request.
	start := jsondoc.AfterTitle(head)
	isList := strings.HasPrefix(start, "[") && strings.HasPrefix(strings.TrimSpace(start[1:]), "{")
	_, second := filetype.FirstLines(head)
	isObject := strings.HasPrefix(start, "{") && (jsondoc.Is(head) || preset.ListKey != "")
	if isList || isObject || second == "[" || second == "{" {
		cutter := &jsondoc.Cutter{IsTime: file.columns.isTime, ListKey: preset.ListKey, AfterList: file.readTotal}
		format.Cut = cutter.Cut
	}
	return format
}

// readTotal takes the members that follow a page's rows.
func (f *tableFile) readTotal(members string) {
	total, _ := strconv.ParseInt(gjson.Get("{"+strings.TrimLeft(members, ", \t\r\n"), "total").Raw, 10, 64)
	f.total = max(f.total, total)
}

// A textParser reads an access log that has a request on each line.
type textParser struct {
	rowParser
	layout *gateway.Layout
	uses   [][]use
	values []string
}

func (p *textParser) Parse(c *record.Chunk, batch *record.Batch) *record.Error {
	for line, text := range c.Records {
		var fits bool
		p.values, fits = p.layout.Split(text, p.values[:0])
		if !fits {
			skipGatewayLine(batch, line, gateway.ResemblesRequest(text))
			continue
		}
		p.row.begin(batch)
		for i, cell := range p.values {
			if cell != "" && cell != unsetMark {
				p.row.set(p.uses[i], cell, batch)
			}
		}
		if bad := p.row.add(batch, line); bad != nil {
			return bad.AtLine(line)
		}
	}
	return nil
}

func skipGatewayLine(batch *record.Batch, line int, mayBeRequest bool) {
	if mayBeRequest {
		batch.SkipUnreadable(line, true)
		return
	}
	batch.Count(line)
	batch.Skip(notRequests, 1)
}

// reportGateways says what the gateways' logs show besides their own verdicts.
func (t *Tables) reportGateways() {
	var fromBackend, rows, total int64
	for _, file := range t.trace.FilesOf(t) {
		f := t.files[file.Format]
		preset := f.columns.preset
		if preset == nil {
			continue
		}
		fromBackend, rows, total = fromBackend+f.fromBackend, rows+file.Kept, max(total, f.total)
		if preset.Note != "" {
			t.trace.Note("%s", preset.Note)
		}
		if f.total == 0 && file.Kept == int64(preset.RowLimit) && file.Kept > 0 {
			t.trace.Warn(sim.CutShortRule, "%s has exactly %s rows, the most that one export gives, "+
				"so ratelab's guess is that older requests are missing. Export shorter periods.",
				file.Name, humanize.Comma(file.Kept))
		}
	}
	if rows < total {
		t.trace.Warn(sim.CutShortRule, "The log holds %s of the %s rows that its query matched, "+
			"so requests are missing. Give every page.", humanize.Comma(rows), humanize.Comma(total))
	}
	if fromBackend == 0 {
		return
	}
	treatment := "Such a rejection is counted here, but is left out of any comparison with a config."
	if t.options.IsCompared {
		treatment = "Such a request is replayed, but its 429 is left out of the observed rejections " +
			"and of any comparison."
	}
	t.trace.Warn("backend-429", "Observed: the backend, and not the gateway, rejected %s. %s",
		words.Count(fromBackend, "request"), treatment)
}
