package chefapi

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/sexton/sexton/shared/clients/awsapi"
)

const (
	// maxSecret is the most that Secrets Manager holds.
	maxSecret = 64 << 10
	// secretMissing is also the answer for a secret that exists with no value yet.
	secretMissing = "ResourceNotFoundException"
)

// SecretsAPI is what a Store needs of Secrets Manager.
type SecretsAPI interface {
	GetSecretValue(context.Context, *secretsmanager.GetSecretValueInput,
		...func(*secretsmanager.Options)) (*secretsmanager.GetSecretValueOutput, error)
	PutSecretValue(context.Context, *secretsmanager.PutSecretValueInput,
		...func(*secretsmanager.Options)) (*secretsmanager.PutSecretValueOutput, error)
	CreateSecret(context.Context, *secretsmanager.CreateSecretInput,
		...func(*secretsmanager.Options)) (*secretsmanager.CreateSecretOutput, error)
}

// Store is the secret, as an operator edits it.
type Store struct {
	API SecretsAPI
	ID  string
}

// Entries returns what the secret holds, and nothing if there is no such secret.
func (s Store) Entries(ctx context.Context) ([]Credentials, error) {
	out, err := s.API.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &s.ID})
	if awsapi.Is(err, secretMissing) {
		return nil, nil
	}
	if err != nil {
		return nil, awsapi.Wrap(err, "read the secret %s", s.ID)
	}
	entries, err := ParseSecret(append([]byte(aws.ToString(out.SecretString)), out.SecretBinary...))
	if err != nil {
		return nil, fmt.Errorf(
			"the secret %s: %w\nIt was left as it is. Fix it in Secrets Manager, or set it to [] to start again", s.ID, err)
	}
	return entries, nil
}

// Update changes the entries, and makes the secret if there is none. It reads
// them afresh, so that an edit made during a prompt is not lost.
func (s Store) Update(ctx context.Context, change func([]Credentials) []Credentials) ([]Credentials, error) {
	entries, err := s.Entries(ctx)
	if err != nil {
		return nil, err
	}
	entries = change(entries)
	text := string(encodeSecret(entries))
	if len(text) > maxSecret {
		return nil, fmt.Errorf("the secret would take %d KiB, and the limit is %d; give fewer certificates",
			len(text)>>10, maxSecret>>10)
	}
	_, err = s.API.PutSecretValue(ctx, &secretsmanager.PutSecretValueInput{SecretId: &s.ID, SecretString: &text})
	if awsapi.Is(err, secretMissing) && !strings.HasPrefix(s.ID, "arn:") {
		_, err = s.API.CreateSecret(ctx, &secretsmanager.CreateSecretInput{
			Name: &s.ID, SecretString: &text, Description: new("Sexton's Chef credentials, edited by `sexton chef secret`."),
		})
	}
	return entries, awsapi.Wrap(err, "write the secret %s", s.ID)
}

// Summary is all of an entry that may be shown.
type Summary struct {
	URL    string `json:"url"`
	Client string `json:"client"`
	// Fingerprint is the SHA-256 of the public key in DER.
	Fingerprint  string `json:"fingerprint"`
	Certificates int    `json:"certificates"`
	// Expires is when the first of the certificates does.
	Expires time.Time `json:"expires,omitzero"`
}

// Summary describes credentials that have been tidied.
func (c Credentials) Summary() (Summary, error) {
	block, _ := pem.Decode([]byte(c.Key))
	if block == nil {
		return Summary{}, errors.New("the key is not PEM")
	}
	key, err := x509.ParsePKCS1PrivateKey(block.Bytes)
	if err != nil {
		return Summary{}, errors.New("the key is not PKCS#1")
	}
	public, _ := x509.MarshalPKIXPublicKey(&key.PublicKey) // it takes any RSA key
	certificates, _ := Certificates(c.CA)
	s := Summary{
		URL: c.URL, Client: c.Client, Fingerprint: fmt.Sprintf("%x", sha256.Sum256(public)), Certificates: len(certificates),
	}
	for _, certificate := range certificates {
		if s.Expires.IsZero() || certificate.NotAfter.Before(s.Expires) {
			s.Expires = certificate.NotAfter
		}
	}
	return s, nil
}
