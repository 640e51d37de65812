package cleanup

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
)

func TestAKeyIsHiddenHoweverItWasPasted(t *testing.T) {
	key, _ := rsa.GenerateKey(rand.Reader, 1024)
	pkcs8, _ := x509.MarshalPKCS8PrivateKey(key)
	for label, der := range map[string][]byte{"RSA PRIVATE KEY": x509.MarshalPKCS1PrivateKey(key), "PRIVATE KEY": pkcs8} {
		text := string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
		body, wrapped := base64.StdEncoding.EncodeToString(der), base64.StdEncoding.EncodeToString([]byte(text))
		for _, pasted := range []string{
			text, strings.ReplaceAll(text, "\n", " "), strings.ReplaceAll(text, "\n", ""), fmt.Sprintf("%q", text),
			fmt.Sprintf("%.60q", text), strings.ReplaceAll(text, "\n", `\\r\\n`),
			body, wrapped, strings.SplitN(text, "\n", 2)[1],
		} {
			got := HideKeys("open " + pasted + ": no such file")
			for i := 0; i+16 <= len(body); i += 8 {
				if strings.Contains(got, body[i:i+16]) || strings.Contains(got, wrapped[i:i+16]) {
					t.Fatalf("got %s", got)
				}
			}
			if encoded, _ := json.Marshal(pasted); !json.Valid([]byte(HideKeys(string(encoded)))) ||
				!strings.HasSuffix(got, ": no such file") {
				t.Errorf("more than the key went: %s", got)
			}
		}
	}
	const line = "q3Zk9vXw1LmT0aHf7RuC+e5YbN2sGd8JpKo4/iWxEcV6zAyQhBnUjSlDtFgMrOP1"
	if got := HideKeys("line 2: " + line + " is no ID"); strings.Contains(got, line) {
		t.Errorf("got %s", got)
	}
}

func TestTextThatIsNoKeyIsLeftAlone(t *testing.T) {
	for _, text := range []string{
		"from -----BEGIN RSA PRIVATE KEY----- on", strings.Repeat("a4f0", 16), strings.Repeat("A4F0", 16),
		"/tmp/TestAnEditMadeWhileTheKeyIsTriedIsNotLost1234567890/001/key.pem",
		"-----BEGIN PUBLIC KEY----- MIIBIjANBgkqhkiG9w0BAQEFAAOCAQ8A",
	} {
		if got := HideKeys(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
