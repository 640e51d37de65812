package secret

import (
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

// Block is a PEM block whose line breaks may have been mangled.
type Block struct{ Label, Body string }

// Blocks finds the blocks whose label ends as given, such as "PRIVATE KEY".
func Blocks(text, label string) []Block {
	var blocks []Block
	for _, match := range pemBlock.FindAllStringSubmatch(text, -1) {
		if strings.HasSuffix(match[1], label) {
			blocks = append(blocks, Block{Label: match[1], Body: match[2]})
		}
	}
	return blocks
}

// Encrypted reports whether the block needs a passphrase.
func (b Block) Encrypted() bool { return strings.Contains(b.Label+b.Body, "ENCRYPTED") }

// Bytes decodes the block.
func (b Block) Bytes() ([]byte, error) {
	return base64.StdEncoding.DecodeString(pemPadding.ReplaceAllString(b.Body, ""))
}

// Certificates reads a bundle. It leaves out, with the reason, any certificate
// that Go refuses, such as one with a negative serial: that only trusts less.
func Certificates(text string) (usable []*x509.Certificate, skipped []error) {
	for _, block := range Blocks(text, "CERTIFICATE") {
		der, _ := block.Bytes() // what is left after an error does not parse
		if certificate, err := x509.ParseCertificate(der); err != nil {
			skipped = append(skipped, fmt.Errorf("certificate %d: %w", len(usable)+len(skipped)+1, err))
		} else {
			usable = append(usable, certificate)
		}
	}
	return usable, skipped
}

// TidyCertificates gives the usable part of a bundle, which may be empty. Its errors follow a field's name.
func TidyCertificates(text string) (string, error) {
	certificates, skipped := Certificates(text)
	switch {
	case len(certificates) > 0, strings.TrimSpace(text) == "":
	case len(skipped) > 0:
		return "", fmt.Errorf("has no certificate that can be used: %w", skipped[0])
	default:
		return "", errors.New("must be the text of PEM certificates, and not a path")
	}
	var tidy []byte
	for _, certificate := range certificates {
		tidy = append(tidy, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return string(tidy), nil
}
