package expr

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/ratelab/ratelab/internal/secret"
)

// A secretUse is what an evaluator has found out about whether pseudonyms can stand in for its inputs.
type secretUse struct {
	saved bool            // the inputs may go to a decisions file
	needs string          // an attribute whose pseudonym would not do in such a file
	tried map[string]bool // the inputs, less their pseudonyms, that made-up keys were tried in

	madeUpTries, triedAsSaved int
}

// These bound the extra evaluations of one expression, since every request may have a path of its own.
const (
	mostMadeUpTries  = 100_000
	mostTargets      = 8
	mostTriedAsSaved = 5000
)

// checkSecrets sets v.Err if the result rests on what a pseudonym in the traffic has replaced.
func (v *Evaluator) checkSecrets(sender int32, result ref.Val) {
	if v.Err != nil {
		return
	}
	asRead := func(_ *input, text string) string { return text }
	if name := v.withPseudonym(sender); name != "" && v.dependsOnCredentials(sender, asRead, result) {
		v.Err = fmt.Errorf("`%s` needs the real value of %s, and the traffic has a pseudonym in its place\n"+
			"  fix: replay the original traffic, or write the decisions file again with --show-secrets", v.Brief(),
			name)
	} else if v.secrets.saved && v.secrets.needs == "" && v.secrets.triedAsSaved < mostTriedAsSaved {
		v.tryAsSaved(sender, result)
	}
}

// tryAsSaved evaluates a sender as a decisions file would hold it, to tell the user now if that file will not replay.
func (v *Evaluator) tryAsSaved(sender int32, result ref.Val) {
	var name string
	var pairs []string // each pseudonym, and then its credential
	hidden := map[*input]string{}
	for i := range v.inputs {
		in := &v.inputs[i]
		text, _ := in.real(sender)
		hidden[in] = in.column.Field.Replace(text, func(credential string) string {
			pseudonym := secret.Pseudonym(credential)
			name, pairs = in.name, append(pairs, pseudonym, credential)
			return pseudonym
		})
	}
	if name == "" {
		return
	}
	v.secrets.triedAsSaved++
	asSaved := func(in *input, _ string) string { return hidden[in] }
	restore := func(pseudonym string) string {
		if i := slices.Index(pairs, pseudonym); i >= 0 {
			return pairs[i+1]
		}
		return pseudonym
	}
	replayed := v.try(sender, asSaved)
	if !sameResult(replayed, result, restore) || v.dependsOnCredentials(sender, asSaved, replayed) {
		v.secrets.needs = name
	}
}

// withPseudonym returns the name of an input that has a pseudonym in it, if there is one.
func (v *Evaluator) withPseudonym(sender int32) string {
	for i := range v.inputs {
		if text, set := v.inputs[i].real(sender); set && secret.HasPseudonym(text) {
			return v.inputs[i].name
		}
	}
	return ""
}

// try evaluates the expression on changed inputs. A failure is a result like any other.
func (v *Evaluator) try(sender int32, change func(*input, string) string) ref.Val {
	result, _, _ := v.program.Eval(v.variables(sender, change))
	return result
}

// dependsOnCredentials reports whether the result changes when made-up credentials take the places of the pseudonyms.
func (v *Evaluator) dependsOnCredentials(sender int32, change func(*input, string) string, result ref.Val) bool {
	rest, found, whole := v.splitPseudonyms(sender, change)
	// Inputs that differ only in their pseudonyms give the same answer.
	if v.secrets.tried[rest] || v.secrets.madeUpTries > mostMadeUpTries {
		return false
	}
	if v.secrets.tried == nil {
		v.secrets.tried = map[string]bool{}
	}
	v.secrets.tried[rest] = true
	for _, target := range found[:min(len(found), mostTargets)] {
		for _, madeUp := range v.madeUpCredentials(slices.Contains(whole, target)) {
			v.secrets.madeUpTries++
			swap := func(pseudonym string) string {
				if pseudonym == target {
					return madeUp
				}
				return pseudonym
			}
			swapped := func(in *input, text string) string { return secret.ReplacePseudonyms(change(in, text), swap) }
			if !sameResult(result, v.try(sender, swapped), swap) {
				return true
			}
		}
	}
	return false
}

// splitPseudonyms returns a sender's inputs with a number for each pseudonym, the pseudonyms,
// and those of them that are all of a value, or all that follows a scheme such as "Bearer".
func (v *Evaluator) splitPseudonyms(sender int32, change func(*input, string) string) (rest string, found,
	whole []string) {
	for i := range v.inputs {
		if text, set := v.inputs[i].real(sender); set {
			text = change(&v.inputs[i], text)
			_, afterScheme, _ := strings.Cut(text, " ")
			rest += secret.ReplacePseudonyms(text, func(pseudonym string) string {
				found = append(found, pseudonym)
				if pseudonym == text || pseudonym == afterScheme {
					whole = append(whole, pseudonym)
				}
				return "\x01" + strconv.Itoa(slices.Index(found, pseudonym))
			})
		}
		rest += "\x00"
	}
	return rest, found, whole
}

// literalWord finds what could be the start or the end of a credential: "sk-free-" in "Bearer sk-free-".
var literalWord = regexp.MustCompile(`(?:^|[ =^])([\w.-]+)`)

// madeUpCredentials gives keys of several lengths and forms, and keys made from the expression's own literals.
// One that is all of a value may hold any separator, as "tenant:key" does.
func (e *Expression) madeUpCredentials(whole bool) []string {
	const filler = "7c0e5a1f9b3d8246"
	all := append([]string{filler, filler + filler, strings.Repeat(filler+"-_.", 8) + filler}, e.credentials...)
	for _, literal := range e.literals {
		if whole && !strings.Contains(literal, " ") {
			all = append(all, filler+literal+filler)
		}
		for _, match := range literalWord.FindAllStringSubmatch(literal, -1) {
			all = append(all, match[1]+filler, filler+match[1])
		}
	}
	for _, pattern := range e.patterns {
		if parsed, err := syntax.Parse(pattern, syntax.Perl); err == nil {
			for _, match := range literalWord.FindAllStringSubmatch(exampleOf(parsed), -1) {
				all = append(all, match[1])
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// exampleOf returns a text that a regular expression matches, unless its anchors rule that out.
func exampleOf(re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCharClass:
		if len(re.Rune) > 0 {
			return string(min(re.Rune[len(re.Rune)-1], 'z'))
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return exampleOf(re.Sub[0])
	case syntax.OpRepeat:
		return strings.Repeat(exampleOf(re.Sub[0]), re.Min)
	case syntax.OpConcat:
		var b strings.Builder
		for _, sub := range re.Sub {
			b.WriteString(exampleOf(sub))
		}
		return b.String()
	}
	return ""
}

// sameResult reports whether two results are equal, once the pseudonyms in the first are replaced.
func sameResult(first, second ref.Val, replace func(pseudonym string) string) bool {
	if first == nil || second == nil || types.IsError(first) || types.IsError(second) {
		return (first == nil || types.IsError(first)) == (second == nil || types.IsError(second))
	}
	a, isText := counterText(first)
	if b, alsoText := counterText(second); isText && alsoText {
		// A change of case keeps keys apart, so it needs no real value.
		return strings.EqualFold(secret.ReplacePseudonyms(strings.ToLower(a), replace), b)
	}
	return first.Type() != types.BoolType || first == second // anything else fails, whatever it holds
}

// NeedsRealValue returns an attribute whose pseudonym in a decisions file would change the result, or "".
func (v *Evaluator) NeedsRealValue() string { return v.secrets.needs }
