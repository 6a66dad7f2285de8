package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A class is a set of facts about one byte.
type class uint16

const (
	lower class = 1 << iota
	upper
	digit
	hexDigit
	vowel
	rare // in English, and so in names
	wordPart
	slash
	endsParameter

	letter       = lower | upper
	alphanumeric = letter | digit
)

var classes = func() (table [256]class) {
	for c, members := range map[class]string{
		lower | wordPart:            "abcdefghijklmnopqrstuvwxyz",
		upper | wordPart:            "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
		digit | hexDigit | wordPart: "0123456789",
		hexDigit:                    "abcdefABCDEF",
		vowel:                       "aeiouyAEIOUY",
		rare:                        "jqxzJQXZ",
		wordPart:                    "-_.~+%",
		slash:                       "/",
		endsParameter:               "&;,# \t\r\n",
	} {
		for _, b := range []byte(members) {
			table[b] |= c
		}
	}
	return table
}()

// keyPrefixes are how well-known issuers start their keys. Every JWT starts with eyJ.
var keyPrefixes = []string{
	"sk-", "sk_", "rk_", "eyJ", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-",
	"xoxb-", "xoxp-", "hf_", "gsk_", "AKIA", "AIza", "sha256~",
}

// podName matches the two hashes that end the name of a Deployment's pod.
var podName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[a-z0-9.-]+-[b-df-hj-np-tv-xz24-9]{6,10}-[b-df-hj-np-tv-xz24-9]{5}$`)
})

func hasKeyPrefix(word string) bool {
	return slices.ContainsFunc(keyPrefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) })
}

// looksLikeKey judges a word by its runs of letters and digits.
// Those in UUIDs, pods' names and models' names are short.
func looksLikeKey(word string) bool {
	const (
		shortestIssued = 12
		longRun        = 16
		// Base64 has punctuation at random places, so its shorter runs add up.
		shortRun, base64Runs, shortestBase64 = 4, 11, 20
	)
	if len(word) < shortestIssued {
		return false
	}
	var all class
	mixed := 0
	for at := 0; at < len(word); at++ {
		start, seen := at, class(0)
		for ; at < len(word) && classes[word[at]]&alphanumeric != 0; at++ {
			seen |= classes[word[at]]
		}
		all |= seen
		switch run := word[start:at]; {
		case len(run) >= longRun && looksRandom(run):
			return true
		case len(run) >= shortRun && seen&letter == letter && looksRandom(run):
			mixed += len(run)
		}
	}
	if mixed >= base64Runs && len(word) >= shortestBase64 {
		return true
	}
	return all&(digit|upper) != 0 && hasKeyPrefix(word) &&
		(len(word) < 2*shortestIssued || !podName().MatchString(word))
}

// looksRandom reports whether a run of letters and digits is not made of words and numbers.
func looksRandom(run string) bool {
	const longestNumber, longestName = 23, 39 // an account's number can have 21 digits
	letters, inWords, numbers, rares, hex := 0, 0, 0, 0, hexDigit
	for rest := run; rest != ""; {
		piece := firstPiece(rest)
		rest = rest[len(piece):]
		if classes[piece[0]]&digit != 0 {
			numbers++
			continue
		}
		for _, b := range []byte(piece) {
			hex &= classes[b]
			if classes[b]&rare != 0 {
				rares++
			}
		}
		letters += len(piece)
		if isPronounceable(piece) {
			inWords += len(piece)
		}
	}
	switch digits := len(run) - letters; {
	case letters == 0:
		return digits > longestNumber
	case hex != 0, numbers >= 3, rares >= 3, len(run) > longestName:
		return true
	case len(run) > longestNumber:
		return digits >= 8 || numbers >= 2 || 5*inWords < 4*letters
	}
	return 3*inWords < 2*letters
}

// firstPiece returns the number or the word that starts a run: "get", "HTTP", "Server" and "2" for getHTTPServer2.
func firstPiece(run string) string {
	kind, end := classes[run[0]]&alphanumeric, 1
	if kind == upper && len(run) > 1 && classes[run[1]]&lower != 0 {
		kind = lower
	}
	for end < len(run) && classes[run[end]]&kind != 0 {
		end++
	}
	if kind == upper && end < len(run) && classes[run[end]]&lower != 0 {
		end--
	}
	return run[:end]
}

func isPronounceable(piece string) bool {
	const shortest, mostConsonants = 3, 4
	vowels, rares, consonants := 0, 0, 0
	for _, b := range []byte(piece) {
		consonants++
		if classes[b]&vowel != 0 {
			vowels, consonants = vowels+1, 0
		} else if classes[b]&rare != 0 {
			rares++
		}
		if consonants > mostConsonants {
			return false
		}
	}
	return len(piece) >= shortest && 5*vowels >= len(piece) && rares <= 1
}
