package live

import "testing"

func TestRedaction(t *testing.T) {
	for _, c := range [][2]string{
		{RedactURL("http://gateway.test:80/"), "http://gateway.test:80/"},
		{RedactURL("https://me:hunter2@gateway.test/hunter2?k=hunter2"), "https://gateway.test/REDACTED"},
		{RedactURL("https://hunter2:{{env.A}}@gateway.test/"), "REDACTED"},
		{RedactURL("hunter2"), "REDACTED"},
		{RedactHeader("Authorization: Bearer hunter2"), "Authorization: REDACTED"},
		{RedactHeader("Authorization: Bearer {{env.KEY}}"), "Authorization: Bearer {{env.KEY}}"},
		{RedactHeader("Cookie: a={{user}}; s=hunter2"), "Cookie: REDACTED"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
