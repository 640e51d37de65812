package chefapi

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"slices"
	"strings"
	"sync"
	"testing"
)

var testKey = sync.OnceValues(func() (pkcs1, pkcs8 string) {
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	der, _ := x509.MarshalPKCS8PrivateKey(key)
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
})

const acmeURL = "https://chef.example.com/organizations/acme"

func secretOf(url, key string) []byte {
	text, _ := json.Marshal(Credentials{URL: url, Client: "sexton", Key: key})
	return text
}

func TestUntidyKeysAndURLsReadLikeTidyOnes(t *testing.T) {
	pkcs1, pkcs8 := testKey()
	want := []Credentials{{URL: acmeURL, Client: "sexton", Key: pkcs1}}
	for _, key := range []string{pkcs1, pkcs8} {
		for _, lineBreak := range []string{"\n", "\r\n", " ", `\n`, `\r\n`, " \n  "} {
			secret := secretOf(" https://Chef.example.com/organizations/acme/",
				"\ufeff "+strings.ReplaceAll(key, "\n", lineBreak))
			for _, text := range []string{string(secret), "\ufeff[" + string(secret) + "]\r\n"} {
				if got, err := Secret.Parse([]byte(text)); err != nil || !slices.Equal(got, want) {
					t.Errorf("line break %q: %v, %v", lineBreak, got, err)
				}
			}
		}
	}
}

func TestBadSecretNamesWhatIsWrong(t *testing.T) {
	key, _ := testKey()
	good := string(secretOf(acmeURL, key))
	for secret, want := range map[string]string{
		key:                           "not valid JSON",
		`["text"]`:                    "entry 1 is not an object",
		"[" + good + "," + good + "]": "entry 2 repeats",
		string(secretOf("chef.example.com", key)):                                 `"url"`,
		string(secretOf("https://me:pw@chef.example.com", key)):                   `"url"`,
		string(secretOf(acmeURL, key[:900]+"\n-----END RSA PRIVATE KEY-----")):    `"key" is`,
		string(secretOf(acmeURL, strings.ReplaceAll(key, "RSA", "ENCRYPTED"))):    "passphrase",
		strings.Replace(good, `"sexton"`, `""`, 1):                                `"client"`,
		strings.Replace(good, `"client"`, `"ca":"/etc/ssl/chef.crt","client"`, 1): `"ca"`,
	} {
		if _, err := Secret.Parse([]byte(secret)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.70s: %v, want %q", secret, err, want)
		}
	}
}

func FuzzSecret(f *testing.F) {
	pkcs1, pkcs8 := testKey()
	f.Add(secretOf(acmeURL, pkcs1))
	f.Add(secretOf(acmeURL+"/", strings.ReplaceAll(pkcs8, "\n", `\n`)))
	f.Add(secretOf(pkcs1, acmeURL))
	f.Fuzz(func(t *testing.T, secret []byte) {
		entries, err := Secret.Parse(secret)
		if err != nil && strings.Contains(err.Error(), "MII") {
			t.Errorf("the error quotes a key: %v", err)
		}
		for _, entry := range entries {
			if again, err := entry.Tidy(); err != nil || again != entry {
				t.Errorf("%v is not stable: %v, %v", entry, again, err)
			}
		}
	})
}
