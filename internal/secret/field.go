package secret

import (
	"slices"
	"strings"
)

// A Field is what an attribute's name says of its values. Each hides at least as much as the one before.
type Field uint8

// The fields.
const (
	Public   Field = iota // never a credential, such as a namespace
	User                  // a name, unless all of it looks like a key
	Text                  // any header, query parameter or auth field: its words are judged by their looks
	URL                   // Text, in which a slash ends a word
	Cookies               // name=value pairs, each of them a Key at least
	Key                   // a credential, unless it is a short label such as "key-7"
	Password              // a credential, however short
)

var (
	publicAttributes = []string{
		"namespace", "api", "source.component", "source.host", "gateway", "listener", "route", "route.rule",
		"object.kind", "object.namespace", "object.name", "object.uid", "object.apiversion",
	}
	urlAttributes = []string{"request.path", "request.url_path", "request.headers.:path"}

	// How names end, once their punctuation is dropped.
	passwordEndings = []string{"password", "passwd", "pwd", "passphrase", "passcode", "secret"}
	keyEndings      = []string{
		"key", "token", "auth", "authorization", "authentication", "credential", "credentials", "bearer", "jwt",
		"assertion", "signature", "session", "sessionid", "sessid",
	}
	lookupKeyEndings = []string{"partitionkey", "routingkey", "cachekey", "shardkey", "sortkey", "idempotencykey"}
	// These are too short to be told from the end of another word, so they count only as a whole name.
	keyNames = []string{"sig", "sid", "pass"}
)

// FieldOf judges an attribute by its name, such as request.headers.x-api-key, or a parameter by its own.
func FieldOf(name string) Field {
	name = strings.ToLower(name)
	switch {
	case slices.Contains(publicAttributes, name):
		return Public
	case name == "user":
		return User
	case slices.Contains(urlAttributes, name):
		return URL
	}
	return fieldOfPart(name)
}

// Given returns Key if nearly all of an attribute's values are keys by their looks,
// since among thousands of random keys a few will spell words by chance.
func (f Field) Given(values []string) Field {
	const fewest, sample = 20, 200
	if f != Text && f != User || len(values) < fewest {
		return f
	}
	// A prime stride meets values from all over, and does not keep step with a pattern in them.
	const stride = 7919
	tried, keys := min(len(values), sample), 0
	for i := range tried {
		value := values[i*stride%len(values)]
		if slices.Equal(f.Credentials(value), []string{value}) {
			keys++
		}
	}
	if 100*keys >= 85*tried {
		return Key
	}
	return f
}

// fieldOfPart judges a name inside a value. The sender chose it, so it cannot vouch for what follows.
func fieldOfPart(name string) Field {
	var buffer [64]byte
	letters := buffer[:0]
	for _, c := range []byte(name[max(0, len(name)-len(buffer)):]) {
		if classes[c]&letter != 0 {
			letters = append(letters, c|0x20)
		}
	}
	plain := strings.TrimSuffix(string(letters), "value")
	endsIn := func(endings []string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(plain, ending) })
	}
	switch {
	case endsIn(passwordEndings):
		return Password
	case strings.HasSuffix(plain, "cookie"), strings.HasSuffix(plain, "cookies"):
		return Cookies
	case endsIn(keyEndings) && !endsIn(lookupKeyEndings), slices.Contains(keyNames, plain):
		return Key
	}
	return Text
}
