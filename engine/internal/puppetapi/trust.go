package puppetapi

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"repair/internal/source"
)

var errRevoked = errors.New("its certificate, or that of a CA above it, is revoked")

// trust decides which servers are believed.
type trust struct {
	// roots is nil for the system's CAs.
	roots       *x509.CertPool
	revocations []*x509.RevocationList
}

func readTrust(caCert string) (trust, error) {
	if caCert == "" {
		return trust{}, nil
	}
	roots := x509.NewCertPool()
	text, err := os.ReadFile(caCert)
	if err == nil && !roots.AppendCertsFromPEM(text) {
		err = fmt.Errorf("%s holds no PEM certificate", caCert)
	}
	if err != nil {
		return trust{}, &source.Diagnostic{
			Summary: "cannot read the CA's certificate: " + err.Error(), Remedy: "On an agent, `puppet config print localcacert` names it.",
		}
	}
	revocations, err := readRevocations(crlBeside(caCert))
	return trust{roots, revocations}, err
}

// crlBeside is where Puppet keeps the CRL that goes with a CA's certificate: in an agent's ssldir, or in the CA's own directory.
func crlBeside(caCert string) string {
	path, _ := filepath.Abs(caCert)
	switch dir := filepath.Dir(path); {
	case filepath.Base(dir) == "certs":
		return filepath.Join(filepath.Dir(dir), "crl.pem")
	case filepath.Base(path) == "ca_crt.pem":
		return filepath.Join(dir, "ca_crl.pem")
	default:
		return filepath.Join(dir, "crl.pem")
	}
}

func readRevocations(path string) ([]*x509.RevocationList, error) {
	if !readable(path) {
		return nil, nil
	}
	damaged := func(why any) error {
		return &source.Diagnostic{
			Location: source.Location{File: path}, Summary: fmt.Sprintf("cannot read the list of revoked certificates: %v", why),
			Remedy: "Copy it again from the CA, or remove it and let the agent fetch it.",
		}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, damaged(err)
	}
	var lists []*x509.RevocationList
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		list, err := x509.ParseRevocationList(block.Bytes)
		if err != nil {
			return nil, damaged(err)
		}
		lists = append(lists, list)
	}
	if lists == nil {
		return nil, damaged("it holds none in PEM")
	}
	return lists, nil
}

// config is for connections to host.
func (t trust) config(host string, certificate []tls.Certificate) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12, Certificates: certificate,
		// Go's own check knows no CN and no CRL, so VerifyConnection does all of it.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			// ServerName is empty for an IP address, and is the proxy's on the way to one.
			if err := t.verify(cmp.Or(state.ServerName, host), state.PeerCertificates); err != nil {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
			}
			return nil
		},
	}
}

func (t trust) verify(host string, presented []*x509.Certificate) error {
	if len(presented) == 0 {
		return errors.New("it has no certificate")
	}
	intermediates := x509.NewCertPool()
	for _, certificate := range presented[1:] {
		intermediates.AddCert(certificate)
	}
	chains, err := presented[0].Verify(x509.VerifyOptions{Roots: t.roots, Intermediates: intermediates})
	if err != nil {
		return err
	}
	involved := slices.Concat(chains...)
	if slices.ContainsFunc(involved, t.isRevoked) {
		return errRevoked
	}
	leaf := presented[0]
	// Puppet's CA long put an agent's name in the CN alone, and PuppetDB serves with an agent's certificate.
	// The CN counts only under the site's own CA, and not if that has name constraints, which Verify does not apply to a CN.
	if t.roots != nil && len(leaf.DNSNames) == 0 && len(leaf.IPAddresses) == 0 && !slices.ContainsFunc(involved, limitsNames) {
		return verifyCommonName(leaf.Subject.CommonName, host)
	}
	return leaf.VerifyHostname(host)
}

func verifyCommonName(name, host string) error {
	if name == host {
		return nil
	}
	named := &x509.Certificate{DNSNames: []string{name}}
	return named.VerifyHostname(host)
}

func limitsNames(ca *x509.Certificate) bool {
	return len(ca.PermittedDNSDomains)+len(ca.ExcludedDNSDomains)+len(ca.PermittedIPRanges)+len(ca.ExcludedIPRanges) > 0
}

func (t trust) isRevoked(certificate *x509.Certificate) bool {
	for _, list := range t.revocations {
		// A CA that was made anew has the old one's name.
		bothNameKeys := len(list.AuthorityKeyId) > 0 && len(certificate.AuthorityKeyId) > 0
		otherKey := bothNameKeys && !bytes.Equal(list.AuthorityKeyId, certificate.AuthorityKeyId)
		if otherKey || !bytes.Equal(list.RawIssuer, certificate.RawIssuer) {
			continue
		}
		for _, entry := range list.RevokedCertificateEntries {
			if entry.SerialNumber.Cmp(certificate.SerialNumber) == 0 {
				return true
			}
		}
	}
	return false
}
