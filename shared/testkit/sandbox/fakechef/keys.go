package fakechef

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"sync"
	"testing"
)

// Key is an RSA key pair in PEM.
type Key struct{ Private, Public string }

// RSA keys are slow to make, so a process has a few, each made on first use,
// and clients share them.
const (
	adminKey       = 0
	firstClientKey = 1
	keyCount       = 4
)

// KeyBits is the size of the keys, and can be set until the first is made. Signing with
// Chef's usual size would take a fifth of the tests' time, so a test process has smaller ones.
var KeyBits = func() int {
	if testing.Testing() {
		return 1024
	}
	return UsualKeyBits
}()

// UsualKeyBits is the size of the keys that Chef makes.
const UsualKeyBits = 2048

var keys = func() (pool [keyCount]func() Key) {
	for i := range pool {
		pool[i] = sync.OnceValue(generateKey)
	}
	return pool
}()

func generateKey() Key {
	private := must(rsa.GenerateKey(rand.Reader, KeyBits))
	return Key{
		Private: encodePEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(private)),
		Public:  encodePEM("PUBLIC KEY", must(x509.MarshalPKIXPublicKey(&private.PublicKey))),
	}
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func parsePublicKey(text string) (*rsa.PublicKey, bool) {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil, false
	}
	if key, err := x509.ParsePKCS1PublicKey(block.Bytes); err == nil {
		return key, true
	}
	parsed, err := x509.ParsePKIXPublicKey(block.Bytes)
	key, ok := parsed.(*rsa.PublicKey)
	return key, ok && err == nil
}

// must is for steps that fail only if the sandbox, or a test's own set-up, is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic("fakechef: " + err.Error())
	}
	return value
}
