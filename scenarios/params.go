package scenarios

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

// readParams comes first, since any other value may use them.
func (d *decoder) readParams(root *yaml.Node, set map[string]float64) {
	d.params = map[string]float64{}
	declared := root
	for _, e := range d.entries(root, "a scenario") {
		if !strings.EqualFold(e.Key.Value, "params") || yamlnode.IsNull(e.Value) {
			continue
		}
		declared = e.Key
		for _, param := range d.entries(e.Value, "params") {
			value, replaced := set[param.Key.Value]
			if !replaced {
				value = parsed(d, param.Value, parseNumber,
					"a param is a number; put units where it is used, as in ${rate}/s")
			}
			d.params[param.Key.Value] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if _, known := d.params[name]; !known {
			d.fail(declared, "unknown-param", fmt.Sprintf("there is no param %q to set", name), d.knownParams(name))
		}
	}
}

func (d *decoder) knownParams(word string) string {
	names := slices.Sorted(maps.Keys(d.params))
	if len(names) == 0 {
		return "the scenario has no params; declare one as params: {" + clip(word) + ": 1}"
	}
	nearest, _ := diag.Nearest(clip(word), names)
	return fmt.Sprintf("the nearest is %q; the params are %s", nearest, strings.Join(names, ", "))
}

var (
	paramUse = regexp.MustCompile(`\$\{[^}]*\}?`)
	factor   = regexp.MustCompile(`[*/]?[^*/]*`)
)

// expand replaces each ${...} of a scalar. A count is rounded to the nearest,
// and so is what a sender's number is divided by.
func (d *decoder) expand(node *yaml.Node, count bool) string {
	var out strings.Builder
	done := 0
	for _, span := range paramUse.FindAllStringIndex(node.Value, -1) {
		out.WriteString(node.Value[done:span[0]])
		done = span[1]
		expression, closed := strings.CutSuffix(node.Value[span[0]+2:done], "}")
		if !closed {
			d.fail(node, "bad-value", "a ${ has no closing brace", "write it like ${nodes*3}")
		}
		value := d.product(node, expression)
		if sofar := out.String(); count || strings.LastIndex(sofar, "{") > strings.LastIndex(sofar, "}") {
			value = math.Round(value)
		}
		out.WriteString(strconv.FormatFloat(value, 'f', -1, 64))
	}
	return out.String() + node.Value[done:]
}

func (d *decoder) product(node *yaml.Node, expression string) float64 {
	product := 1.0
	for _, term := range factor.FindAllString(expression, -1) {
		name := strings.TrimSpace(strings.TrimLeft(term, "*/"))
		value, known := d.params[name]
		if !known {
			var err error
			value, err = parseNumber(name)
			if err != nil {
				d.fail(node, "unknown-param",
					fmt.Sprintf("%q is neither a param nor a number; ${...} holds a product of them", clip(name)),
					d.knownParams(name))
				return 1
			}
		}
		if strings.HasPrefix(term, "/") {
			product /= value
		} else {
			product *= value
		}
	}
	if math.IsInf(product, 0) || math.IsNaN(product) {
		d.fail(node, "bad-value", "this product is too large, or divides by 0", "check its params")
		return 1
	}
	// Drop binary noise, so that 3*0.1 is 0.3 and 25*0.1 rounds as 2.5 does.
	product, _ = strconv.ParseFloat(strconv.FormatFloat(product, 'g', 15, 64), 64)
	return product
}

// expandTree copies a config with its params filled in. All its numbers are counts.
func (d *decoder) expandTree(node *yaml.Node) *yaml.Node {
	node = yamlnode.Unalias(node)
	copied := *node
	copied.Anchor, copied.Content = "", nil
	for _, child := range node.Content {
		copied.Content = append(copied.Content, d.expandTree(child))
	}
	if node.Kind == yaml.ScalarNode && strings.Contains(node.Value, "${") {
		copied.Value = d.expand(node, false)
		if _, err := parseNumber(copied.Value); err == nil {
			copied.Value, copied.Tag, copied.Style = d.expand(node, true), "!!int", 0
		}
	}
	return &copied
}
