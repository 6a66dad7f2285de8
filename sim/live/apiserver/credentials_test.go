package apiserver

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/http"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/ratelab/ratelab/sim/live/internal/fixture"
)

// clientCertificate is its own authority.
func clientCertificate(user, group string) (certificate, key []byte) {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: user, Organization: []string{group}},
		NotAfter: time.Now().Add(time.Hour),
	}
	return pem.EncodeToMemory(
			&pem.Block{
				Type:  "CERTIFICATE",
				Bytes: fixture.Must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)),
			},
		),
		pem.EncodeToMemory(
			&pem.Block{Type: "PRIVATE KEY", Bytes: fixture.Must(x509.MarshalPKCS8PrivateKey(private))},
		)
}

// testSignIn takes the tester's kubeconfig, and the certificate of "holder".
func testSignIn(t *testing.T, config *api.Config, certificate, key []byte) {
	const version = "client.authentication.k8s.io/v1"
	credential := fmt.Sprintf(
		`{"apiVersion":%q,"kind":"ExecCredential","status":{"token":%q}}`,
		version,
		config.AuthInfos["admin"].Token,
	)
	for want, user := range map[string]*api.AuthInfo{
		"holder": {ClientCertificateData: certificate, ClientKeyData: key},
		"system:serviceaccount:default:tester": {Exec: &api.ExecConfig{
			APIVersion: version, Command: "echo", Args: []string{credential},
			InteractiveMode: api.NeverExecInteractiveMode,
		}},
	} {
		config.AuthInfos["admin"] = user
		cluster := fixture.Must(Connect(writeFile(t, "kubeconfig", string(fixture.Must(clientcmd.Write(*config)))), ""))
		for as, want := range map[string]string{"": want, "someone": "someone"} {
			review, err := cluster.raw(
				t.Context(),
				rawCall{
					method: http.MethodPost, path: "/apis/authentication.k8s.io/v1/selfsubjectreviews",
					body: "{}", as: as,
				},
			)
			if got := review.Get("status.userInfo.username").Str; got != want {
				t.Errorf("the server saw %q, not %q: %v", got, want, err)
			}
		}
	}
}
