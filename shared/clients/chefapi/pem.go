package chefapi

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"

	"github.com/sexton/sexton/shared/clients/secret"
)

func tidyKey(text string) (string, error) {
	var found string
	for _, block := range secret.Blocks(text, "PRIVATE KEY") {
		key, err := parseKey(block)
		if err != nil {
			return "", err
		}
		tidy := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
		if found != "" && found != tidy {
			return "", errors.New("holds two private keys; leave only the client's")
		}
		found = tidy
	}
	if found == "" {
		return "", errors.New(
			"must be the text of a private key, from -----BEGIN to -----END, and not a path or a public key")
	}
	return found, nil
}

func parseKey(block secret.Block) (*rsa.PrivateKey, error) {
	if block.Encrypted() {
		return nil, errors.New("is encrypted; remove its passphrase")
	}
	der, err := block.Bytes()
	if err != nil {
		return nil, errors.New("is damaged: it is not valid base64")
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(der) // nil on error, which fails the assertion
	key, isRSA := parsed.(*rsa.PrivateKey)
	if !isRSA {
		return nil, errors.New("is not a whole RSA key in PKCS#1 or PKCS#8 form")
	}
	return key, nil
}
