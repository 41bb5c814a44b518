// Package identity makes a cluster's certificate authority and its members' credentials.
package identity

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"sync/atomic"
	"time"
)

// protocol is negotiated by TLS. Its number changes with any format on the wire.
const protocol = "ringmr/1"

// Authority issues the credentials of one cluster. Its key never leaves the
// launcher's memory.
type Authority struct {
	certificate *x509.Certificate
	key         ed25519.PrivateKey
	issued      atomic.Int64
}

// Credentials make their holder a member. They are secret.
type Credentials struct {
	// Name is the holder's, within the cluster.
	Name                   string
	Authority, Certificate []byte
	Key                    ed25519.PrivateKey
}

// template never expires: hosts' clocks differ, and the authority ends with the cluster.
func template(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
	}
}

// NewAuthority returns a fresh authority.
func NewAuthority() (*Authority, error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	t := template("ringmr cluster")
	t.IsCA, t.BasicConstraintsValid, t.KeyUsage = true, true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, t, t, public, key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return &Authority{certificate: certificate, key: key}, err
}

// Issue returns the credentials of a new member.
func (a *Authority) Issue() (*Credentials, error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("member-%d", a.issued.Add(1))
	t := template(name)
	t.DNSNames, t.KeyUsage = []string{name}, x509.KeyUsageDigitalSignature
	t.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	der, err := x509.CreateCertificate(rand.Reader, t, a.certificate, public, a.key)
	return &Credentials{Name: name, Authority: a.certificate.Raw, Certificate: der, Key: key}, err
}

// TLS returns a configuration under which both ends must be members. A client
// sets ServerName to the member that it means to reach.
func (c *Credentials) TLS() (*tls.Config, error) {
	authority, err := x509.ParseCertificate(c.Authority)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	pool.AddCert(authority)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{c.Certificate}, PrivateKey: c.Key}},
		RootCAs:      pool, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
		MinVersion: tls.VersionTLS13, NextProtos: []string{protocol},
		SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
	}, nil
}
