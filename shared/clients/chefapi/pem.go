package chefapi

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var (
	// pemBlock ends at the next marker of either kind, so that a block that is cut short spoils no other.
	pemBlock = regexp.MustCompile(`-----BEGIN ([A-Z0-9 ]+)-----((?:[^-]|-[^-])*)`)
	// Consoles and shells turn line breaks into spaces or into a literal \n, and chat turns spaces into others.
	pemPadding = regexp.MustCompile(`\\+[nr]|[\s\p{Z}]`)
)

func pemBytes(body string) ([]byte, error) {
	return base64.StdEncoding.DecodeString(pemPadding.ReplaceAllString(body, ""))
}

func tidyKey(text string) (string, error) {
	var found string
	for _, block := range pemBlock.FindAllStringSubmatch(text, -1) {
		if !strings.HasSuffix(block[1], "PRIVATE KEY") {
			continue
		}
		key, err := parseKey(block[1], block[2])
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
		return "", errors.New("must be the text of a private key, from -----BEGIN to -----END, and not a path or a public key")
	}
	return found, nil
}

func parseKey(label, body string) (*rsa.PrivateKey, error) {
	if strings.Contains(label+body, "ENCRYPTED") {
		return nil, errors.New("is encrypted; remove its passphrase")
	}
	der, err := pemBytes(body)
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

// Certificates reads a bundle. It leaves out, with the reason, any certificate
// that Go refuses, such as one with a negative serial: that only trusts less.
func Certificates(text string) (usable []*x509.Certificate, skipped []error) {
	for _, block := range pemBlock.FindAllStringSubmatch(text, -1) {
		if !strings.HasSuffix(block[1], "CERTIFICATE") {
			continue
		}
		der, _ := pemBytes(block[2]) // what is left after an error does not parse
		if certificate, err := x509.ParseCertificate(der); err != nil {
			skipped = append(skipped, fmt.Errorf("certificate %d: %w", len(usable)+len(skipped)+1, err))
		} else {
			usable = append(usable, certificate)
		}
	}
	return usable, skipped
}
