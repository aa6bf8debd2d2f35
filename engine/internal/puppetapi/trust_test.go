package puppetapi

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// party is a certificate with its key, and the certificates between it and the root.
type party struct {
	*x509.Certificate
	key   ed25519.PrivateKey
	chain [][]byte
}

// issue signs the template. Without an issuer it signs itself.
func issue(t *testing.T, issuer *party, serial int64, name string, template x509.Certificate) *party {
	t.Helper()
	public, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template.SerialNumber = big.NewInt(serial)
	template.Subject = pkix.Name{CommonName: name}
	if template.NotAfter.IsZero() {
		template.NotAfter = time.Now().Add(time.Hour)
	}
	if issuer == nil {
		issuer = &party{Certificate: &template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, issuer.Certificate, public, issuer.key)
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	return &party{parsed, key, append([][]byte{der}, issuer.chain...)}
}

var authority = x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign}

func inPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func (p *party) revoking(t *testing.T, serial int64) string {
	t.Helper()
	list := &x509.RevocationList{Number: big.NewInt(1), RevokedCertificateEntries: []x509.RevocationListEntry{
		{SerialNumber: big.NewInt(serial), RevocationTime: time.Now()},
	}}
	der, err := x509.CreateRevocationList(rand.Reader, list, p.Certificate, p.key)
	if err != nil {
		t.Fatal(err)
	}
	return inPEM("X509 CRL", der)
}

// serve answers with the version that the client claims. It returns its URL under the name host.
func (p *party) serve(t *testing.T, host string) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `"hello `+r.Header.Get("X-Puppet-Version")+`"`)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: p.chain, PrivateKey: p.key}}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "127.0.0.1", host, 1)
}

func TestWhichServersAreBelieved(t *testing.T) {
	root := issue(t, nil, 1, "Root", authority)
	stranger := issue(t, nil, 1, "Root", authority)
	signing := issue(t, root, 2, "Signing", authority)
	withdrawn := issue(t, root, 3, "Withdrawn", authority)
	limited := authority
	limited.PermittedDNSDomains = []string{"example.com"}
	ssldir := t.TempDir()
	ca := write(t, ssldir+"/certs/ca.pem", inPEM("CERTIFICATE", root.Raw))
	write(t, ssldir+"/crl.pem", signing.revoking(t, 66)+root.revoking(t, 3)+stranger.revoking(t, 2))

	const believed, misnamed, revoked, unknown = `"hello 7.0.0"`, "Use a host name", "is revoked", "--cacert"
	var bare x509.Certificate
	for _, c := range []struct {
		name, host string
		server     *party
		want       string
	}{
		{"a listed name", "localhost", issue(t, signing, 9, "db", x509.Certificate{DNSNames: []string{"localhost"}}), believed},
		{"a listed address", "127.0.0.1", issue(t, signing, 9, "db", x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}}), believed},
		{"an address that is not listed", "127.0.0.1", issue(t, signing, 9, "db", x509.Certificate{DNSNames: []string{"localhost"}}), misnamed},
		{"a name in the CN alone", "localhost", issue(t, signing, 9, "LocalHost", bare), believed},
		{"another name in the CN", "localhost", issue(t, signing, 9, "db", bare), misnamed},
		{"a CN beside other names", "localhost", issue(t, signing, 9, "localhost", x509.Certificate{DNSNames: []string{"db"}}), misnamed},
		{"a CN outside the CA's names", "localhost", issue(t, issue(t, root, 4, "Limited", limited), 9, "localhost", bare), misnamed},
		{"a CN from another CA", "localhost", issue(t, stranger, 9, "localhost", bare), unknown},
		{"an expired certificate", "localhost", issue(t, signing, 9, "localhost", x509.Certificate{NotAfter: time.Now().Add(-time.Hour)}),
			"has expired"},
		{"a revoked certificate", "localhost", issue(t, signing, 66, "localhost", bare), revoked},
		{"a revoked CA", "localhost", issue(t, withdrawn, 9, "localhost", bare), revoked},
		{"a serial that another CA revoked", "localhost", issue(t, root, 66, "localhost", bare), believed},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := ask(t, Options{URLs: []string{c.server.serve(t, c.host)}, Credentials: Credentials{CACert: ca}})
			wantText(t, got, c.want)
			if strings.Contains(got, "tries") {
				t.Errorf("it was tried again: %s", got)
			}
		})
	}
}

func TestDamagedCRLIsNotPassedOver(t *testing.T) {
	root, dir := issue(t, nil, 1, "Root", authority), t.TempDir()
	ca := write(t, dir+"/ca_crt.pem", inPEM("CERTIFICATE", root.Raw))
	write(t, dir+"/ca_crl.pem", "<html>")
	url := issue(t, root, 2, "localhost", x509.Certificate{}).serve(t, "localhost")
	wantText(t, ask(t, Options{URLs: []string{url}, Credentials: Credentials{CACert: ca}}), "ca_crl.pem",
		"cannot read the list of revoked certificates")
}

func TestUsersCertificateIsFoundWhereEitherPackageKeepsIt(t *testing.T) {
	for _, ssldir := range []string{"/.puppetlabs/etc/puppet/ssl", "/.puppet/etc/ssl"} {
		home := t.TempDir()
		t.Setenv("HOME", home)
		dir := home + ssldir
		want := Credentials{
			CACert: write(t, dir+"/certs/ca.pem", ""), Cert: write(t, dir+"/certs/ann.pem", ""), Key: write(t, dir+"/private_keys/ann.pem", ""),
		}
		if got, err := Usual(); err != nil || got != want {
			t.Errorf("%s gave %+v, %v", ssldir, got, err)
		}
	}
}
