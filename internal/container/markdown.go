package container

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"github.com/ratelab/ratelab/internal/lazyregexp"
)

var (
	plainWords    = lazyregexp.New(`\pL+,? \pL+,? \pL+|\pL{2}[.:!?]\s*$`)
	looksLikeCode = lazyregexp.New(`(?m) :?= |^\w+=|[{;]\s*$|\w\(|^(?:import|package|FROM|RUN) `)
	// The parser's time grows with the square of a list's depth.
	deepList = lazyregexp.New(`(?m)^(?:[ \t>]*(?:[-+*]|\d+[.)])[ \t]){50}`)
)

// Markdown returns a page's fenced blocks. A file that has none is a page
// only if most of its paragraphs are prose; otherwise the error is ErrOtherKind.
// The only other error is ErrTooLarge.
func Markdown(source string) ([]Text, error) {
	fenced := strings.Contains(source, "```") || strings.Contains(source, "~~~")
	if strings.HasPrefix(source, "#!/") {
		return nil, ErrOtherKind
	}
	if len(source) > MaxSize || deepList().MatchString(source) {
		if fenced {
			return nil, ErrTooLarge
		}
		return nil, ErrOtherKind
	}
	data := []byte(source)
	page := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...)).Parse(text.NewReader(data))
	var blocks []Text
	prose := 0 // paragraphs of words, less those of code
	line, counted := 1, 0
	_ = ast.Walk(page, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering || n.Type() != ast.TypeBlock || n.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		switch n.Kind() {
		case ast.KindParagraph:
			words := n.Lines().Value(data)
			if plainWords().Match(words) && !looksLikeCode().Match(words) {
				prose++
			} else {
				prose--
			}
		case ast.KindFencedCodeBlock:
			start := n.Lines().At(0).Start
			line, counted = line+strings.Count(source[counted:start], "\n"), start
			column := start - strings.LastIndexByte(source[:start], '\n')
			blocks = append(blocks,
				Text{Data: string(n.Lines().Value(data)), Line: line, Column: column, Verbatim: true})
		}
		return ast.WalkContinue, nil
	})
	if blocks == nil && prose <= 0 {
		return nil, ErrOtherKind
	}
	return blocks, nil
}
