package cleanup

import (
	"regexp"
	"strings"
	"unicode"
)

const (
	hiddenKey = "[a private key, not shown]"
	// pemLine is the length of each full line of a key's file.
	pemLine = 64
)

// keyText begins at a PEM header, at the base64 of an RSA key's first bytes, or at
// that of a header. It goes on over line breaks in any spelling, to the footer if there is one.
var keyText = regexp.MustCompile(
	`(?:-----BEGIN [A-Z ]*PRIVATE KEY-----|MII[A-Za-z0-9+/]{3}IBA[AD][A-Za-z0-9+/]{8}|LS0tLS1CRUdJTiB[QS])` +
		`(?:[^"]*?-----END [A-Z ]*-----|[A-Za-z0-9+/=]*(?:(?:\\+[nr]|\s)+[A-Za-z0-9+/=]{16,})*)`)

// HideKeys replaces each private key in a text, whole or in part, so that one
// that was pasted in the wrong place can be quoted.
func HideKeys(text string) string {
	if strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, "IBA") || strings.Contains(text, "LS0t") {
		text = keyText.ReplaceAllStringFunc(text, func(key string) string {
			if strings.HasSuffix(key, "KEY-----") && !strings.Contains(key, "-----END") {
				return key // a header alone, as an example gives it
			}
			return hiddenKey
		})
	}
	if len(text) < pemLine {
		return text
	}
	for word := range strings.FieldsFuncSeq(text, outsideBase64) {
		// A backslash before the word may escape its first letter.
		if len(word) == pemLine && looksRandom(word) && !strings.Contains(text, `\`+word) {
			text = strings.ReplaceAll(text, word, hiddenKey)
		}
	}
	return text
}

func outsideBase64(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '+' && r != '/'
}

// looksRandom tells a line of a key from a path or a digest. It has both cases, and about 26
// pairs that words seldom have: two capitals, or a digit beside a letter. Half as many will do.
func looksRandom(word string) bool {
	capitals, small, pairs := 0, 0, 0
	last := '/'
	for _, r := range word {
		if unicode.IsUpper(r) {
			capitals++
		} else if unicode.IsLower(r) {
			small++
		}
		if unicode.IsUpper(last) && unicode.IsUpper(r) ||
			unicode.IsDigit(last) && unicode.IsLetter(r) || unicode.IsLetter(last) && unicode.IsDigit(r) {
			pairs++
		}
		last = r
	}
	return min(capitals, small, pairs) >= pemLine/5
}
