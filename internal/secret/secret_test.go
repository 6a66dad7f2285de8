package secret

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

const (
	hexKey = "9f86d081884c7d659a2feaa0c55ad015"
	uuid   = "123e4567-e89b-42d3-a456-426614174000"
	jwt    = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
	header = "request.headers."
)

// In each value, «» mark what must be replaced.
var cases = [][2]string{
	{header + "ocp-apim-subscription-key", "«0123456789abcdefSEKRET0123456789»"},
	{header + "x-client", "«0123456789abcdefSEKRET0123456789»"},
	{header + "x-auth-key", "«correct-horse-battery»"},
	{header + "X-Api-Key", "«" + uuid + "»"},
	{header + "x-api-key", "«a8Kd93jZ»"},
	{header + "x-api-key", "key-12"},
	{header + "x-api-key", "anonymous"},
	{header + "x-partition-key", "orders-eu-west-1"},
	{header + "authorization", "Bearer «abc»"},
	{header + "authorization", "APIKEY «IAMALICE»"},
	{header + "authorization", "«AWS4-HMAC-SHA256 Credential=a/b, Signature=c»"},
	{header + "x-forwarded", "bearer «" + uuid + "»"},
	{header + "x-forwarded", "Basic «YWxpY2U6cHc=»"},
	{header + "x-plan", "Basic subscription"},
	{header + "x-upstream", "«" + jwt + "»"},
	{header + "x-caller", "alice:«" + hexKey + "»"},
	{header + "x-caller", "«sk-test-12345»"},
	{header + "x-caller", "«q83v/EjRWeJq+rze8SNFZw==»"},
	{header + "x-caller", `id=7, token="«two words here»"`},
	{header + "cookie", "tier=free; sid=«" + uuid + "»; a=«hello-world-again»"},
	{header + "referer", "https://«me:pw»@a.test/docs?page=2&access_token=«" + uuid + "»"},
	{"request.path", "/v1/chat?api_key=«" + uuid + "»&user=" + uuid + "&x=«" + hexKey + "»"},
	{"request.path", "/hooks/«" + hexKey + "»/send"},
	{"request.path", "/login?next=/a?key=«" + uuid + "»&password=«pw»"},
	{"request.path", "/a?«" + hexKey + "»"},
	{"request.path", "/apis/apps/v1/namespaces/kube-system/deployments/" + uuid + "?max_tokens=100000000"},
	{"request.query", "key=«ab%2Bcd%2Fef12%3D»"},
	{"auth.identity.key", "«" + uuid + "»"},
	{"auth.identity.password", "«hunter2»"},
	{"auth.identity.anything", "«" + hexKey + "»"},
	{"auth.identity.metadata.annotations.secret.kuadrant.io/user-id", "alice-from-accounts"},
	{
		"auth.identity", `{"sub": "` + uuid + `", "n": 1, "data": {"api_key": "«` + uuid + `»"}, "all": ["dev", "«` +
			hexKey + `»"]}`,
	},
	{"user", "«sk-proj-" + hexKey + "»"},
	{"user", "https://issuer.test#CiQwOGE4Njg0Yi1kYjg4LTRiNzM"},
	{"api_key", "«correct-horse-battery»"},
	{"namespace", "ci-" + hexKey},
	{"object.name", "sk-" + hexKey},
}

func TestHide(t *testing.T) {
	for _, c := range cases {
		var value, want string
		for i, part := range strings.Split(strings.ReplaceAll(c[1], "»", "«"), "«") {
			value += part
			if i%2 == 1 {
				part = Pseudonym(part)
			}
			want += part
		}
		field := FieldOf(c[0])
		if got := field.Hide(value); got != want || field.Hide(got) != got {
			t.Errorf("%s: %s\n  got  %s\n  then %s\n  want %s", c[0], c[1], got, field.Hide(got), want)
		}
	}
}

// Users keep files with pseudonyms, so these must never change.
func TestPseudonymIsStable(t *testing.T) {
	if got := Pseudonym("abc"); got != "redacted-ba7816bf8f01cfea" {
		t.Error(got)
	}
}

func TestHideDerived(t *testing.T) {
	key := "sk-free-" + hexKey
	for text, want := range map[string]string{
		"alice/" + key:       "alice/" + Pseudonym(key),
		key[:14]:             Pseudonym(key[:14]),
		"a" + hexKey[24:]:    Pseudonym("a" + hexKey[24:]),
		strings.ToUpper(key): Pseudonym(strings.ToUpper(key)),
		"free":               "free",
		"enterprise":         "enterprise",
	} {
		if got := HideDerived(text, []string{key}); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func draw(r *rand.Rand, alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

func TestRandomKeysAreHiddenUnderAnyName(t *testing.T) {
	const digits, small, capitals = "0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	const base62, draws = digits + small + capitals, 10_000
	r := rand.New(rand.NewPCG(1, 1))
	for _, alphabet := range []string{digits + "abcdef", digits + small, capitals + "234567", small, small + capitals,
		base62, base62 + "+/", base62 + "-_"} {
		// A short key may spell words by chance.
		for _, c := range []struct{ length, mostMissed int }{{20, 500}, {24, 200}, {32, 40}, {43, 2}, {64, 0}} {
			missed := 0
			for range draws {
				if key := draw(r, alphabet, c.length); Text.Hide(key) != Pseudonym(key) {
					missed++
				}
			}
			t.Logf("%d of %s: missed %d", c.length, alphabet, missed)
			if missed > c.mostMissed {
				t.Errorf("%d of %s: missed %d of %d", c.length, alphabet, missed, draws)
			}
		}
	}
}

func TestColumnOfKeysHidesTheFewThatSpellWords(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	var keys, mixed []string
	for i := range 10_000 {
		keys = append(keys, draw(r, "abcdefghijklmnopqrstuvwxyz", 20))
		mixed = append(mixed, keys[i], fmt.Sprint("someone-", i, "@example.com"))
	}
	field := Text.Given(keys)
	for _, key := range keys {
		if field.Hide(key) == key {
			t.Fatal(key, "is shown")
		}
	}
	if Text.Given(mixed) != Text || Public.Given(keys) != Public {
		t.Error("a column that holds names is taken for one of keys")
	}
}

func TestNamesAreShown(t *testing.T) {
	names := strings.Fields(`meta-llama/Meta-Llama-3.1-70B-Instruct Qwen/Qwen3-235B-A22B-Instruct-2507-FP8 gpt-4o-mini-2024-07-18
		mistralai/Mixtral-8x22B-Instruct-v0.1 us.anthropic.claude-3-5-sonnet-20241022-v2:0 ft:gpt-4o-mini:acme::9aBcD3Fg
		TheBloke/CapybaraHermes-2.5-Mistral-7B-GPTQ deepseek-ai/DeepSeek-R1-Distill-Qwen-32B HuggingFaceH4/zephyr-7b-beta
		sentence-transformers/all-MiniLM-L6-v2 text-embedding-3-large sk-telecom-production sk-learn-7d4b9c8f6d-x2k9p
		internationalization customersupportteam johnsmith19850412 getUserByIdV2Request ListObjectsV2PaginatorRequest
		AWSReservedSSOAdministratorAccess horizontalpodautoscalers mutatingwebhookconfigurations 108234567890123456789
		2001:db8:85a3::8a2e:370:7334 ip-10-0-113-24.eu-west-1.compute.internal aks-nodepool1-12345678-vmss00000a
		2025-03-14T09:30:00.123456789Z application/vnd.kubernetes.protobuf grpc.health.v1.Health/Check`)
	names = append(names, "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)",
		"kubectl/v1.31.0 (linux/amd64) kubernetes/9edcffc")
	r := rand.New(rand.NewPCG(2, 2))
	words := strings.Fields("web checkout payments kube controller manager prometheus nginx ingress postgresql k8s " +
		"s3 oauth2 proxy")
	word := func() string { return words[r.IntN(len(words))] }
	hex := func(n int) string { return draw(r, "0123456789abcdef", n) }
	hash := func(n int) string { return draw(r, "bcdfghjklmnpqrstvwxz2456789", n) }
	for range 2000 {
		id := fmt.Sprintf("%s-%s-%s-%s-%s", hex(8), hex(4), hex(4), hex(4), hex(12))
		names = append(names, id, strings.ToUpper(id), "user-"+id,
			fmt.Sprintf("%s-%s-%s-%s", word(), word(), hash(10), hash(5)),
			fmt.Sprintf("gke-%s-pool-%s-%s", word(), hex(8), hash(4)),
			fmt.Sprintf("system:serviceaccount:%s:%s-%s", word(), word(), hex(32)),
			fmt.Sprintf("%s.%s%d@example.com", word(), word(), r.IntN(10000)), hex(20)+"@example.com")
	}
	for _, name := range names {
		for _, attribute := range []string{"user", "auth.identity.userid", header + "x-user"} {
			if got := FieldOf(attribute).Hide(name); got != name {
				t.Errorf("%s: %s became %s", attribute, name, got)
			}
		}
	}
}

func FuzzHide(f *testing.F) {
	for _, c := range cases {
		f.Add(c[0], strings.NewReplacer("«", "", "»", "").Replace(c[1]))
	}
	f.Fuzz(func(t *testing.T, attribute, value string) {
		field := FieldOf(attribute)
		hidden := field.Hide(value)
		if (hidden != value) != (len(field.Credentials(value)) > 0) || hidden != value && !HasPseudonym(hidden) {
			t.Errorf("%q became %q, and its credentials are %q", value, hidden, field.Credentials(value))
		}
		if strings.HasPrefix(value, "{") && json.Valid([]byte(value)) && !json.Valid([]byte(hidden)) {
			t.Errorf("%q became %q, which is not JSON", value, hidden)
		}
	})
}

func BenchmarkHide(b *testing.B) {
	for _, value := range []string{"free-208", uuid, hexKey, "/v1/chat/completions?model=small&api_key=" + hexKey} {
		b.Run(value[:8], func(b *testing.B) {
			for b.Loop() {
				Text.Hide(value)
			}
		})
	}
}
