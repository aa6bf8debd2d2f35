// Package proofs has real Puppet check the verifier's verdicts on generated manifests.
package proofs
