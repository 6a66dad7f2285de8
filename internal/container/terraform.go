package container

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/lazyregexp"
)

var (
	// Terraform's names are in lower case, which tells its variables from Python's constants.
	hclStart = lazyregexp.New(
		`\A(?:\s|(?:#|//).*|/\*(?s:.*?)\*/)*[a-z][\w-]*[ \t]*(?:=|(?:[ \t]*"[^"\n]*")*[ \t]*\{)`)
	terraformBlock = lazyregexp.New(
		`(?m)^(?:(?:resource|data|module|provider|variable) +"[^\n]*|locals *|terraform *)\{`)
)

// Terraform returns an HCL file as a YAML mapping, in which each block is an
// entry under its type. Its error is ErrOtherKind, ErrTooLarge or a *SyntaxError.
func Terraform(source string) (*yaml.Node, error) {
	if !hclStart().MatchString(source) {
		return nil, ErrOtherKind
	}
	refuse := func(err error) (*yaml.Node, error) {
		if !terraformBlock().MatchString(source) {
			err = ErrOtherKind
		}
		return nil, err
	}
	if err := checkSize(source); err != nil {
		return refuse(err)
	}
	file, faults := hclsyntax.ParseConfig([]byte(source+"\n"), "", hcl.InitialPos)
	if faults.HasErrors() {
		at := cmp.Or(faults[0].Subject, &hcl.Range{Start: hcl.InitialPos}).Start
		return refuse(&SyntaxError{"Terraform", at.Line, at.Column})
	}
	body := file.Body.(*hclsyntax.Body)
	c := &converter{source: source + "\n", locals: map[string]hclsyntax.Expression{}, budget: MaxSize}
	for _, block := range body.Blocks {
		for name, attribute := range block.Body.Attributes {
			if block.Type == "locals" {
				c.locals[name] = attribute.Expr
			}
		}
	}
	return c.body(body), nil
}

type converter struct {
	source string
	locals map[string]hclsyntax.Expression
	budget int // how many more bytes of locals may be copied in
}

func nodeAt(at hcl.Range, kind yaml.Kind, value string) *yaml.Node {
	return &yaml.Node{Kind: kind, Value: value, Line: at.Start.Line, Column: at.Start.Column}
}

func (c *converter) body(body *hclsyntax.Body) *yaml.Node {
	var entries [][]*yaml.Node
	for name, attribute := range body.Attributes {
		entries = append(entries,
			[]*yaml.Node{nodeAt(attribute.NameRange, yaml.ScalarNode, name), c.value(attribute.Expr)})
	}
	for _, block := range body.Blocks {
		key := nodeAt(block.TypeRange, yaml.ScalarNode, block.Type)
		if block.Type == "dynamic" && len(block.Labels) == 1 {
			key.Value = block.Labels[0]
			entries = append(entries, []*yaml.Node{key, c.unknown(block.Range())})
		} else {
			entries = append(entries, []*yaml.Node{key, c.body(block.Body)})
		}
	}
	slices.SortFunc(entries, func(a, b []*yaml.Node) int {
		return cmp.Or(a[0].Line-b[0].Line, a[0].Column-b[0].Column)
	})
	mapping := nodeAt(body.SrcRange, yaml.MappingNode, "")
	mapping.Content = slices.Concat(entries...)
	return mapping
}

// transparent are the functions whose result says what their argument says.
var transparent = []string{
	"yamlencode", "jsonencode", "base64encode", "base64gzip", "trimspace", "chomp", "sensitive", "tolist", "tomap",
}

func (c *converter) value(expr hclsyntax.Expression) *yaml.Node {
	switch e := expr.(type) {
	case *hclsyntax.ObjectConsExpr:
		mapping := nodeAt(e.Range(), yaml.MappingNode, "")
		for _, item := range e.Items {
			mapping.Content = append(mapping.Content, c.value(item.KeyExpr), c.value(item.ValueExpr))
		}
		return mapping
	case *hclsyntax.ObjectConsKeyExpr:
		if name := hcl.ExprAsKeyword(e); name != "" {
			return nodeAt(e.Range(), yaml.ScalarNode, name)
		}
		return c.value(e.Wrapped)
	case *hclsyntax.TupleConsExpr:
		list := nodeAt(e.Range(), yaml.SequenceNode, "")
		for _, item := range e.Exprs {
			list.Content = append(list.Content, c.value(item))
		}
		return list
	case *hclsyntax.TemplateExpr:
		return c.template(e)
	case *hclsyntax.TemplateWrapExpr:
		return c.value(e.Wrapped)
	case *hclsyntax.ParenthesesExpr:
		return c.value(e.Expression)
	case *hclsyntax.FunctionCallExpr:
		if len(e.Args) == 1 && slices.Contains(transparent, e.Name) {
			return c.value(e.Args[0])
		}
	case *hclsyntax.ScopeTraversalExpr:
		if name, isLocal := strings.CutPrefix(c.written(e.Range()), "local."); isLocal {
			return c.local(name, e.Range())
		}
	case *hclsyntax.UnaryOpExpr:
		if number, ok := e.Val.(*hclsyntax.LiteralValueExpr); ok && e.Op == hclsyntax.OpNegate {
			return nodeAt(e.Range(), yaml.ScalarNode, "-"+c.written(number.Range()))
		}
	case *hclsyntax.LiteralValueExpr:
		if e.Val.Type() == cty.String {
			return nodeAt(e.Range(), yaml.ScalarNode, e.Val.AsString())
		}
		return nodeAt(e.Range(), yaml.ScalarNode, leadingZeros().ReplaceAllString(c.written(e.Range()), "$1"))
	}
	return c.unknown(expr.Range())
}

// HCL reads 050 as 50, and YAML would read it as octal.
var leadingZeros = lazyregexp.New(`^0+(\d)`)

func (c *converter) local(name string, at hcl.Range) *yaml.Node {
	definition, defined := c.locals[name]
	if !defined || c.budget < 0 {
		return c.unknown(at)
	}
	c.budget -= len(c.written(definition.Range()))
	delete(c.locals, name) // so that one which refers to itself ends
	defer func() { c.locals[name] = definition }()
	return c.value(definition)
}

// template returns a quoted string, or a here-document as a literal block.
func (c *converter) template(e *hclsyntax.TemplateExpr) *yaml.Node {
	var text strings.Builder
	for _, part := range e.Parts {
		n := c.value(part)
		if _, literal := part.(*hclsyntax.LiteralValueExpr); !literal &&
			(n.Kind != yaml.ScalarNode || strings.HasPrefix(n.Value, "${")) {
			n.Value = "${...}"
		}
		text.WriteString(n.Value)
	}
	n := nodeAt(e.Range(), yaml.ScalarNode, text.String())
	n.Tag, n.Style = "!!str", yaml.DoubleQuotedStyle
	if strings.HasPrefix(c.written(e.Range()), "<<") {
		n.Style = yaml.LiteralStyle
	}
	return n
}

// unknown keeps the source of what only Terraform can work out, so that a reader can tell what it is about.
func (c *converter) unknown(at hcl.Range) *yaml.Node {
	return nodeAt(at, yaml.ScalarNode, "${"+c.written(at)+"}")
}

func (c *converter) written(at hcl.Range) string { return c.source[at.Start.Byte:at.End.Byte] }
