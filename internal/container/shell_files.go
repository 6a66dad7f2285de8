package container

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/ratelab/ratelab/internal/lazyregexp"
)

// The functions here follow a text through a script's commands to the file that it ends up in.

// within reads the statements and assignments inside a node.
func (r *scriptReader) within(outer syntax.Node) {
	syntax.Walk(outer, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			r.keep(r.statement(n, nil))
			return false
		case *syntax.CmdSubst:
			return r.capture(n) == "${...}" // otherwise its text is part of the word that holds it
		case *syntax.IfClause, *syntax.CaseItem:
			r.branch = n
		case *syntax.Assign:
			if n.Value != nil {
				r.command([]*syntax.Word{n.Value})
			}
		case *syntax.ArrayExpr:
			var words []*syntax.Word
			for _, element := range n.Elems {
				if element.Value != nil {
					words = append(words, element.Value)
				}
			}
			r.command(words)
		}
		return true
	})
}

// keep records a text that goes to no file.
func (r *scriptReader) keep(t *Text) {
	if t != nil {
		r.Texts = append(r.Texts, *t)
	}
}

// statement reads a statement that is given an input, and returns its output if that is known.
func (r *scriptReader) statement(s *syntax.Stmt, input *Text) (output *Text) {
	for _, redirect := range s.Redirs {
		if document := r.hereDocument(redirect); document != nil {
			r.keep(input)
			input = document
		}
	}
	switch command := s.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		r.within(command)
		output = r.call(command.Args, input)
	case *syntax.Block:
		for _, inner := range command.Stmts {
			if t := r.statement(inner, nil); len(s.Redirs) > 0 {
				output = concatenate(output, t)
			} else {
				r.keep(t)
			}
		}
	case *syntax.BinaryCmd:
		if command.Op == syntax.Pipe || command.Op == syntax.PipeAll {
			output = r.statement(command.Y, r.statement(command.X, input))
		} else {
			r.within(command)
		}
	default:
		r.keep(input)
		outer := r.branch
		r.branch = command
		r.within(command)
		r.branch = outer
	}
	for _, redirect := range s.Redirs {
		writes := slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrClob}, redirect.Op)
		if writes && (redirect.N == nil || redirect.N.Value == "1") {
			r.write(r.word(redirect.Word), output, redirect.Op == syntax.AppOut)
			output = nil
		}
	}
	return output
}

// programs are those whose effect on a text is known. They may come after sudo, ssh HOST and the like.
var programs = []string{
	"cat", "echo", "printf", "tee", "dd", "cp", "mv", "install", "sed", "perl", "yq", "envsubst", "base64", "grep",
}

func (r *scriptReader) call(words []*syntax.Word, input *Text) (output *Text) {
	i := slices.IndexFunc(words, func(w *syntax.Word) bool { return slices.Contains(programs, path.Base(w.Lit())) })
	if i < 0 {
		r.command(words)
		r.keep(input)
		return nil
	}
	var options, operands []string
	for _, w := range words[i+1:] {
		if value := r.word(w); isOption(w) {
			options = append(options, value)
		} else if value != "-" {
			operands = append(operands, value)
		}
	}
	switch program := path.Base(words[i].Lit()); program {
	case "echo", "printf":
		return r.print(program, words[i+1:])
	case "cat":
		if operands == nil {
			return input
		}
	case "tee":
		for _, file := range operands {
			r.write(file, input, slices.Contains(options, "-a") || slices.Contains(options, "--append"))
		}
		return nil
	case "dd":
		for _, operand := range operands {
			if file, ok := strings.CutPrefix(operand, "of="); ok {
				r.write(file, input, false)
				return nil
			}
		}
	case "cp", "mv", "install":
		if n := len(operands); n >= 2 {
			r.copy(operands[n-2], operands[n-1], input, program == "mv")
			return nil
		}
	case "envsubst", "base64":
		return input // with its placeholders, or still encoded
	case "sed", "perl", "yq":
		for _, file := range operands {
			if at, known := r.written[path.Clean(file)]; known && slices.ContainsFunc(options, inPlace().MatchString) {
				r.Texts[at].Changed = true
			}
		}
		if input != nil {
			input.Changed = true
		}
		return input
	}
	r.keep(input)
	return nil
}

var (
	inPlace     = lazyregexp.New(`^(?:-[a-zA-Z]*i|--in-?place)`)
	printOption = lazyregexp.New(`^-(?:[neE]+|-)$`)
)

// print returns the output of echo or printf.
func (r *scriptReader) print(program string, words []*syntax.Word) *Text {
	options := ""
	for len(words) > 0 && printOption().MatchString(words[0].Lit()) {
		options, words = options+words[0].Lit(), words[1:]
	}
	if len(words) == 0 {
		return nil
	}
	var args []string
	for _, w := range words {
		args = append(args, r.word(w))
	}
	var out strings.Builder
	if program == "echo" {
		line := strings.Join(args, " ")
		if strings.Contains(options, "e") {
			line, _, _ = expand.Format(&expand.Config{}, line, nil)
		}
		if out.WriteString(line); !strings.Contains(options, "n") {
			out.WriteByte('\n')
		}
	}
	// printf uses its format again until the arguments run out.
	for rest := args[1:]; program == "printf"; {
		piece, used, _ := expand.Format(&expand.Config{}, args[0], rest)
		out.WriteString(piece)
		rest = rest[used:]
		if used == 0 || len(rest) == 0 || out.Len() > MaxSize {
			break
		}
	}
	t := textAt(words[len(words)-1], out.String())
	return &t
}

// write records that a text goes to a file. A nil text is one that is not known.
func (r *scriptReader) write(file string, t *Text, appends bool) {
	file = path.Clean(file)
	at, known := r.written[file]
	// The two are sure to run together only in one branch.
	together := known && r.writtenIn[file] == r.branch
	switch {
	case strings.HasPrefix(file, "/dev/"):
	case known && appends && (t == nil || !together):
		r.Texts[at].Changed = true
	case known && appends:
		r.Texts[at] = *concatenate(&r.Texts[at], t)
	default:
		if together || known && r.branch == nil {
			r.Texts[at] = Text{}
			delete(r.written, file)
		}
		if t != nil {
			r.written[file], r.writtenIn[file] = len(r.Texts), r.branch
			r.keep(t)
			r.Texts[len(r.Texts)-1].Name = file
		}
	}
}

func concatenate(first, second *Text) *Text {
	if first == nil {
		return second
	}
	const longest = 64 << 10 // each addition copies all that came before
	both := *first
	if second != nil && len(first.Data) > longest {
		both.Changed = true
	} else if second != nil {
		both.Data, both.Verbatim, both.Changed = first.Data+second.Data, false, first.Changed || second.Changed
	}
	return &both
}

func (r *scriptReader) copy(from, to string, input *Text, moves bool) {
	if strings.HasSuffix(to, "/") || path.Ext(to) == "" {
		to = path.Join(to, path.Base(from))
	}
	if at, known := r.written[path.Clean(from)]; known {
		source := r.Texts[at]
		input = &source
		if moves {
			r.write(from, nil, false)
		}
	}
	r.write(to, input, false)
}

// command records the words of a command. One of several lines may be a script or a file of its own.
func (r *scriptReader) command(words []*syntax.Word) {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, w := range words {
		t := textAt(w, r.word(w))
		if strings.Contains(t.Data, "\n") {
			r.keep(&t)
			continue
		}
		list.Content = append(list.Content,
			&yaml.Node{Kind: yaml.ScalarNode, Value: t.Data, Line: t.Line, Column: t.Column})
	}
	if len(list.Content) > 0 {
		list.Line, list.Column = list.Content[0].Line, list.Content[0].Column
		r.Commands = append(r.Commands, list)
	}
}
