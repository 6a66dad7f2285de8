package container

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/ratelab/ratelab/internal/lazyregexp"
)

// A Script is what a shell script holds.
type Script struct {
	Texts    []Text       // the files that it writes, its other here-documents, and its arguments of several lines
	Commands []*yaml.Node // the words of each other command, as a list
	Certain  bool         // false for what merely parses as shell, as much prose and many other languages do
}

// Shell reads a script. Its error is ErrOtherKind, ErrTooLarge or a *SyntaxError.
func Shell(source string) (Script, error) {
	declared := strings.HasPrefix(source, "#!/")
	if declared && !shellShebang().MatchString(source) {
		return Script{}, ErrOtherKind
	}
	if err := checkSize(source); err != nil {
		if !declared {
			err = ErrOtherKind
		}
		return Script{}, err
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil && !declared {
		return Script{}, ErrOtherKind
	} else if err != nil {
		fault, _ := errors.AsType[syntax.ParseError](err)
		return Script{}, &SyntaxError{"shell", max(1, int(fault.Pos.Line())), max(1, int(fault.Pos.Col()))}
	}
	r := &scriptReader{constants: map[string]string{}, written: map[string]int{}, writtenIn: map[string]syntax.Node{}}
	r.findConstants(file)
	r.within(file)
	r.Texts = slices.DeleteFunc(r.Texts, func(t Text) bool { return t.Line == 0 })
	total := 0
	for _, t := range r.Texts {
		total += len(t.Data)
		if total > 2*maxSubstituted {
			return Script{}, ErrTooLarge
		}
	}
	r.Certain = declared || looksLikeShell(file)
	return r.Script, nil
}

var (
	shellShebang = lazyregexp.New(`\A#!.*[/ ](?:ba|da|a|k|z)?sh\b`)
	// Prose and Dockerfiles start with a capital, YAML's keys end in a colon, and INI's sections have brackets.
	commandName = lazyregexp.New(`^(?:[a-z_./~-][\w./+=,@-]*|[$:\[])$`)
)

// looksLikeShell judges a script that has no #! line. It must use something
// that only a shell has, and every command must have a name that could be a program's.
func looksLikeShell(file *syntax.File) bool {
	evidence, plausible := false, true
	syntax.Walk(file, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Redirect, *syntax.BinaryCmd, *syntax.DeclClause:
			evidence = true
		case *syntax.Word:
			plausible = plausible && !isTripleQuoted(n)
		case *syntax.CallExpr:
			evidence = evidence || len(n.Args) == 0 || slices.ContainsFunc(n.Args, isOption)
			plausible = plausible && couldBeCommand(n.Args)
		}
		return plausible
	})
	return evidence && plausible
}

// isTripleQuoted finds the strings of Python and TOML, which a shell takes for an empty string and another.
func isTripleQuoted(w *syntax.Word) bool {
	if len(w.Parts) < 3 {
		return false
	}
	_, double := w.Parts[0].(*syntax.DblQuoted)
	_, single := w.Parts[0].(*syntax.SglQuoted)
	return (double || single) && w.Parts[0].End().Offset()-w.Parts[0].Pos().Offset() == 2
}

func isOption(w *syntax.Word) bool {
	first, ok := w.Parts[0].(*syntax.Lit)
	return ok && len(first.Value) > 1 && first.Value[0] == '-'
}

func couldBeCommand(words []*syntax.Word) bool {
	if len(words) == 0 {
		return true
	}
	if len(words) > 1 && slices.Contains([]string{"=", ":=", "+="}, words[1].Lit()) {
		return false
	}
	switch first := words[0].Parts[0].(type) {
	case *syntax.Lit:
		return commandName().MatchString(first.Value)
	case *syntax.DblQuoted:
		return len(first.Parts) > 0 && isVariable(first.Parts[0])
	default:
		return isVariable(first)
	}
}

func isVariable(part syntax.WordPart) bool {
	_, ok := part.(*syntax.ParamExp)
	return ok
}

// A scriptReader works out what a script writes, as far as that can be known without running it.
type scriptReader struct {
	Script
	constants   map[string]string
	substituted int                    // bytes that constants have added
	written     map[string]int         // each path's index in Texts
	writtenIn   map[string]syntax.Node // the branch that wrote each path
	branch      syntax.Node            // the innermost condition, loop or function around the statement, or nil
}

// maxSubstituted bounds what variables that repeat one another can add to a script.
const maxSubstituted = 4 * MaxSize

// findConstants finds the variables that are set once, whatever else happens.
func (r *scriptReader) findConstants(file *syntax.File) {
	assignments := map[string]int{}
	syntax.Walk(file, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Assign:
			if n.Name != nil && !n.Naked {
				assignments[n.Name.Value]++
			}
		case *syntax.WordIter:
			assignments[n.Name.Value]++
		case *syntax.CallExpr:
			if len(n.Args) > 0 && n.Args[0].Lit() == "read" {
				for _, name := range n.Args[1:] {
					assignments[name.Lit()]++
				}
			}
		}
		return true
	})
	for _, statement := range file.Stmts {
		var assigns []*syntax.Assign
		if call, ok := statement.Cmd.(*syntax.CallExpr); ok && len(call.Args) == 0 {
			assigns = call.Assigns
		} else if declaration, ok := statement.Cmd.(*syntax.DeclClause); ok {
			assigns = declaration.Args
		}
		for _, a := range assigns {
			if a.Name != nil && a.Value != nil && a.Index == nil && !a.Append && assignments[a.Name.Value] == 1 {
				r.constants[a.Name.Value] = r.word(a.Value)
			}
		}
	}
}

// word returns a word as the shell would pass it on.
func (r *scriptReader) word(w *syntax.Word) string {
	value, _ := expand.Literal(&expand.Config{}, &syntax.Word{Parts: r.substitute(w.Parts)})
	return value
}

// substitute replaces each expansion with its value or a placeholder, and leaves only quoting to be undone.
func (r *scriptReader) substitute(parts []syntax.WordPart) []syntax.WordPart {
	// The empty string at the start keeps ~ from being looked up on this machine.
	plain := []syntax.WordPart{&syntax.SglQuoted{}}
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
		case *syntax.DblQuoted:
			part = &syntax.DblQuoted{Parts: r.substitute(p.Parts)}
		case *syntax.ParamExp:
			var name strings.Builder
			_ = syntax.NewPrinter().Print(&name, p)
			bare := strings.Trim(name.String(), "${}")
			value, known := r.constants[bare]
			r.substituted += len(value)
			if !known || r.substituted > maxSubstituted {
				value = "${...}"
				if syntax.ValidName(bare) {
					value = "${" + bare + "}"
				}
			}
			part = &syntax.SglQuoted{Value: value}
		case *syntax.CmdSubst:
			part = &syntax.SglQuoted{Value: r.capture(p)}
		default:
			part = &syntax.SglQuoted{Value: "${...}"}
		}
		plain = append(plain, part)
	}
	return plain
}

// capture returns the value of $(cat <<END), and a placeholder for any other command.
func (r *scriptReader) capture(command *syntax.CmdSubst) string {
	if len(command.Stmts) == 1 && len(command.Stmts[0].Redirs) == 1 && r.substituted <= maxSubstituted {
		call, ok := command.Stmts[0].Cmd.(*syntax.CallExpr)
		if !ok || len(call.Args) != 1 || call.Args[0].Lit() != "cat" {
			return "${...}"
		}
		if document := r.hereDocument(command.Stmts[0].Redirs[0]); document != nil {
			r.substituted += len(document.Data)
			return strings.TrimRight(document.Data, "\n")
		}
	}
	return "${...}"
}

// hereDocument returns the input that a redirection gives, if it gives any.
func (r *scriptReader) hereDocument(redirect *syntax.Redirect) *Text {
	if redirect.Op == syntax.WordHdoc {
		t := textAt(redirect.Word, r.word(redirect.Word)+"\n")
		return &t
	}
	if redirect.Hdoc == nil {
		return nil
	}
	body := redirect.Hdoc.Lit()
	if delimiter := redirect.Word.Lit(); delimiter != "" && !strings.Contains(delimiter, `\`) {
		body, _ = expand.Document(&expand.Config{}, &syntax.Word{Parts: r.substitute(redirect.Hdoc.Parts)})
	}
	t := &Text{Data: body, Line: int(redirect.Hdoc.Pos().Line()), Column: 1, Verbatim: true}
	if redirect.Op == syntax.DashHdoc {
		t.Data = leadingTabs().ReplaceAllString(body, "")
		t.Column += len(body) - len(strings.TrimLeft(body, "\t"))
	}
	return t
}

var leadingTabs = lazyregexp.New(`(?m)^\t+`)

// textAt makes a Text of what a part of the script comes to.
func textAt(n syntax.Node, data string) Text {
	t := Text{Data: data, Line: int(n.Pos().Line()), Column: int(n.Pos().Col())}
	if lines := int(n.End().Line()) - t.Line; lines > 0 && strings.Count(data, "\n") <= lines+1 {
		t.Column, t.Verbatim = 1, true
	}
	return t
}
