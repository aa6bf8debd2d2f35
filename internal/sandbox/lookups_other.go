//go:build !amd64

package sandbox

var olderCallsWithPath, olderCallsOnAccounts []uint32
