package secret

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Hide replaces each credential in a value with its pseudonym, and keeps what surrounds it, such as
// "Bearer " or the rest of a path. Different values stay different, and hiding twice changes nothing.
func (f Field) Hide(value string) string { return f.Replace(value, Pseudonym) }

// Replace is Hide, with any text for each credential.
func (f Field) Replace(value string, with func(credential string) string) string {
	return replacer(with).nested(f, value, 0)
}

// Credentials lists what Hide replaces in a value.
func (f Field) Credentials(value string) (found []string) {
	f.Replace(value, func(credential string) string {
		found = append(found, credential)
		return credential
	})
	return found
}

// A replacer gives the text that stands for a credential.
type replacer func(credential string) string

const (
	shortestKey   = 8  // of any credential that is not known to be one by its name or its scheme
	longestLabel  = 11 // in a field that is named for keys
	deepestNested = 8  // JSON in JSON, or a URL in a parameter; anything deeper is hidden whole
)

// schemes are the words that may come before the credential in an Authorization header.
var schemes = []string{"bearer", "basic", "token", "apikey", "api-key", "key", "digest", "negotiate", "dpop"}

func (r replacer) whole(text string) string {
	if text == "" || isPseudonym(text) {
		return text
	}
	return r(text)
}

func (r replacer) nested(f Field, value string, depth int) string {
	switch {
	case f == Public, value == "", f < Cookies && len(value) < shortestKey:
		return value
	case f <= Text && strings.HasPrefix(value, "system:") && !strings.ContainsAny(value, " ,=|"):
		return value // one of Kubernetes' own users
	case depth > deepestNested:
		return r.whole(value)
	case (value[0] == '{' || value[0] == '[') && json.Valid([]byte(value)):
		return r.json(f, gjson.Parse(value), depth)
	case f == User && strings.ContainsAny(value, ":#|@"): // a name from an identity provider
		return value
	case f >= Key, f == Cookies && !strings.Contains(value, "="):
		return r.key(f, value)
	}
	return r.words(f, value, depth)
}

// key hides the value of a field that is named for credentials.
func (r replacer) key(f Field, value string) string {
	scheme, rest, spaced := strings.Cut(value, " ")
	if spaced && slices.ContainsFunc(schemes, func(s string) bool { return strings.EqualFold(s, scheme) }) {
		credential := strings.TrimLeft(rest, " ")
		return value[:len(value)-len(credential)] + r.whole(credential)
	}
	if f != Password && isLabel(value) {
		return value
	}
	return r.whole(value)
}

// isLabel reports whether a value is too short and plain to be a real key, as "key-12" and "anonymous" are.
func isLabel(value string) bool {
	if len(value) < shortestKey || len(value) > longestLabel {
		return len(value) < shortestKey
	}
	name := strings.TrimRight(value, "0123456789")
	return name != "" && !strings.ContainsAny(name[1:], "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
}

// json judges each string by the name that it is under, and leaves the document valid.
func (r replacer) json(f Field, node gjson.Result, depth int) string {
	e := edit{text: node.Raw}
	visit := func(f Field, child gjson.Result) {
		at := child.Index - node.Index
		hidden := child.Raw
		if child.Type == gjson.JSON && depth < deepestNested {
			hidden = r.json(f, child, depth+1)
		} else if text := child.String(); child.Type == gjson.JSON || child.Type == gjson.String {
			if shown := r.nested(f, text, depth+1); shown != text {
				quoted, _ := json.Marshal(shown) // a string cannot fail
				hidden = string(quoted)
			}
		}
		e.set(at, at+len(child.Raw), hidden)
	}
	node.ForEach(func(name, child gjson.Result) bool {
		if name.Type != gjson.String {
			visit(max(f, Text), child)
			return true
		}
		visit(Text, name)
		visit(max(f, fieldOfPart(name.Str)), child)
		return true
	})
	return e.result()
}

// words judges each word of a text by its looks, and by what comes before it: a scheme, or "name=".
func (r replacer) words(f Field, text string, depth int) string {
	e, inWord, previous := edit{text: text}, wordPart|slash, ""
	if f == URL || text[0] == '/' && strings.ContainsAny(text, "?") || strings.Contains(text, "://") {
		inWord = wordPart
	}
	for at := 0; at < len(text); {
		start := at
		for at < len(text) && classes[text[at]]&inWord != 0 {
			at++
		}
		if at == start {
			at++
			continue
		}
		word, after := text[start:at], text[at:]
		padding := len(after) - len(strings.TrimLeft(after, "="))
		switch {
		case padding == 1 && len(after) > 1 && classes[after[1]]&endsParameter == 0:
			e.set(start, at, r.word(word, ""))
			from, to := parameterValue(text, at+1)
			inner := fieldOfPart(word)
			if f == Cookies {
				inner = max(inner, Key)
			}
			e.set(from, to, r.nested(inner, text[from:to], depth+1))
			at = to
		case strings.HasSuffix(text[:start], "://"):
			// What comes before an @ here is a user and a password, or a token.
			if end := strings.IndexAny(text[start:], "@/? "); end > 0 && text[start+end] == '@' {
				at = start + end
				e.set(start, at, r.whole(text[start:at]))
			}
		case strings.HasPrefix(after, "@") && !hasKeyPrefix(word): // an email address
		default:
			at += padding
			if !strings.HasSuffix(text[:start], " ") {
				previous = ""
			}
			e.set(start, at, r.word(text[start:at], previous))
		}
		previous = word
	}
	return e.result()
}

// parameterValue finds the ends of the value that starts at an offset, inside its quotes if it has any.
func parameterValue(text string, at int) (from, to int) {
	if quote := text[at]; quote == '"' || quote == '\'' {
		if length := strings.IndexByte(text[at+1:], quote); length >= 0 {
			return at + 1, at + 1 + length
		}
	}
	to = at
	for to < len(text) && classes[text[to]]&endsParameter == 0 {
		to++
	}
	return at, to
}

func (r replacer) word(word, previous string) string {
	if len(word) < shortestKey {
		return word
	}
	if strings.EqualFold(previous, "bearer") || strings.EqualFold(previous, "basic") && isUserAndPassword(word) {
		return r.whole(word)
	}
	// A word that was built around a pseudonym is judged without it.
	if looksLikeKey(ReplacePseudonyms(word, func(string) string { return "-" })) {
		return r(word)
	}
	return word
}

func isUserAndPassword(word string) bool {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(word, "="))
	isControl := func(b byte) bool { return b < ' ' }
	return err == nil && slices.Contains(decoded, ':') && !slices.ContainsFunc(decoded, isControl)
}
