// Package soak draws control repos and hot-fixes, and has real Puppet check what the program says of them. See docs/generated-tests.md.
package soak
