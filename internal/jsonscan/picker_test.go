package jsonscan

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

type picked struct {
	a, b, ba, bb, bba string
	whole             bool
}

// newTestPicker returns a function that picks .a, .b, .b.a, .b.b and .b.b.a.
func newTestPicker() (pick func(text string) picked, p *Picker) {
	var got picked
	p = NewPicker(Field{Key: "a", Value: &got.a}, Field{Key: "b", Value: &got.b, Fields: []Field{
		{Key: "a", Value: &got.ba}, {Key: "b", Value: &got.bb, Fields: []Field{{Key: "a", Value: &got.bba}}},
	}})
	return func(text string) picked {
		got = picked{}
		got.whole = p.Pick(text)
		return got
	}, p
}

// scanned is the answer of a picker that has no templates.
func scanned(text string) picked {
	pick, _ := newTestPicker()
	return pick(text)
}

func TestPick(t *testing.T) {
	for text, want := range map[string]picked{
		`{"c":{"a":1},"a":"x\"}"}`:    {a: `"x\"}"`, whole: true},
		`{ "b" : {"b":{"a":[1]}} }`:   {b: `{"b":{"a":[1]}}`, bb: `{"a":[1]}`, bba: "[1]", whole: true},
		`{"b":[{"a":1}],"a":1,"a":2}`: {a: "2", b: `[{"a":1}]`, whole: true},
		`{"b":{not JSON},"a":null}`:   {a: "null", b: "{not JSON}", whole: true},
		`{"a":1,"b":{"a":2,"b":"cut`:  {a: "1", ba: "2"},
		`{"a":1}{"a":2}`:              {a: "1"},
		`["a"]`:                       {},
		"":                            {},
	} {
		if got := scanned(text); got != want {
			t.Errorf("%s gives %+v, want %+v", text, got, want)
		}
	}
}

func randomObject(r *rand.Rand, depth int) string {
	choose := func(texts ...string) string { return texts[r.IntN(len(texts))] }
	var members []string
	for range r.IntN(3) {
		value := choose(`""`, `"x"`, `"x\"y"`, `"\\"`, `"12"`, "1", "12", "-3", "1.5", "1e5", "null", "[]", `[1,"}"]`)
		if depth < 3 && r.IntN(3) == 0 {
			value = randomObject(r, depth+1)
		}
		members = append(members, choose(`"a"`, `"b"`, `"b"`, `"a1"`)+choose(":", ":", ":", ": ")+value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestTemplatesChangeNoResult(t *testing.T) {
	random, matched := rand.New(rand.NewPCG(1, 2)), 0
	for range 100 {
		pick, p := newTestPicker()
		for range 500 {
			text := randomObject(random, 0)
			if at := random.IntN(4 * len(text)); at < len(text) { // damage it
				stray := []string{"", `"`, `\`, "}", "7"}[random.IntN(5)]
				text = text[:at] + stray + text[min(len(text), at+random.IntN(4)):]
			}
			if len(text) > len(`{"a":1}`) && p.templates.match(text) {
				matched++
			}
			if got, want := pick(text), scanned(text); got != want {
				t.Fatalf("%s gives %+v, want %+v", text, got, want)
			}
		}
	}
	if matched < 1000 {
		t.Errorf("only %d texts fitted a template", matched)
	}
}

func TestTemplatesStaySmall(t *testing.T) {
	pick, p := newTestPicker()
	for i := range 20_000 {
		text := fmt.Sprintf(`{"key-%d":"%s","a":%[1]d}`, i, strings.Repeat("x", 4000))
		if got := pick(text); got.a != fmt.Sprint(i) || p.templates.size > maxTemplatesSize+2*len(text) {
			t.Fatalf("line %d gives %+v, with %d bytes of templates", i, got, p.templates.size)
		}
	}
}

func FuzzPicker(f *testing.F) {
	f.Add(`{"a":"x","b":{"a":1}}`, `{"a":"y","b":{"a":22}}`, `{"a":"\"","b":{"a":3.5}}`)
	f.Fuzz(func(t *testing.T, first, second, third string) {
		pick, _ := newTestPicker()
		for _, text := range []string{first, second, third, first, second, third} {
			if got, want := pick(text), scanned(text); got != want {
				t.Fatalf("%s gives %+v, want %+v", text, got, want)
			}
		}
	})
}
