// Package system tests repair in a virtual machine with systemd, sudo, ssh, rpm and dnf. Run it by make test-system.
package system
