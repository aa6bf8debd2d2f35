package agent

import (
	"context"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"os"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
)

// Node gathers the facts as the agent would send them, plugin and external facts included.
func (s Settings) Node(ctx context.Context) (catalog.Node, error) {
	node := catalog.Node{Certname: s.Certname, Environment: s.Environment, Extensions: extensions(s.Hostcert)}
	var found struct{ Values value.Hash }
	args := []string{"facts", "find", "--terminus", "facter", "--certname", s.Certname}
	// A masterless node has its plugins in the environment; an agent has no such folder, and Puppet would refuse the name.
	for _, dir := range strings.Split(s.Environmentpath, ":") {
		if _, err := os.Stat(dir + "/" + s.Environment); err == nil && s.Environment != "" {
			args = append(args, "--environment", s.Environment)
			break
		}
	}
	err := puppet(ctx, &found, args...)
	node.Facts = found.Values
	return node, err
}

// Puppet's short names for the extensions below its arc, by their numbers.
const puppetArc = "1.3.6.1.4.1.34380.1."

var extensionNames = map[string]string{
	"1.1": "pp_uuid", "1.2": "pp_instance_id", "1.3": "pp_image_name", "1.4": "pp_preshared_key", "1.5": "pp_cost_center",
	"1.6": "pp_product", "1.7": "pp_project", "1.8": "pp_application", "1.9": "pp_service", "1.10": "pp_employee",
	"1.11": "pp_created_by", "1.12": "pp_environment", "1.13": "pp_role", "1.14": "pp_software_version", "1.15": "pp_department",
	"1.16": "pp_cluster", "1.17": "pp_provisioner", "1.18": "pp_region", "1.19": "pp_datacenter", "1.20": "pp_zone",
	"1.21": "pp_network", "1.22": "pp_securitypolicy", "1.23": "pp_cloudplatform", "1.24": "pp_apptier", "1.25": "pp_hostname",
	"1.26": "pp_owner", "3.1": "pp_authorization", "3.13": "pp_auth_role",
}

// extensions reads what becomes $trusted['extensions'] from the node's certificate.
func extensions(hostcert string) value.Hash {
	data, _ := os.ReadFile(hostcert)
	block, _ := pem.Decode(data)
	if block == nil {
		return nil
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil
	}
	var found value.Hash
	for _, extension := range certificate.Extensions {
		name := extension.Id.String()
		number, ours := strings.CutPrefix(name, puppetArc)
		if !ours {
			continue
		}
		if short := extensionNames[number]; short != "" {
			name = short
		}
		var text string
		if _, err := asn1.Unmarshal(extension.Value, &text); err != nil {
			text = string(extension.Value)
		}
		found = append(found, value.Entry{Key: name, Value: text})
	}
	return found
}
