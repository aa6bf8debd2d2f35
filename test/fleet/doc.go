// Package fleet tests repair with a real agent, Puppet Server and PuppetDB. Run it by make test-fleet.
package fleet
