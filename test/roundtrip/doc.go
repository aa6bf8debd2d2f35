// Package roundtrip measures the search against a free oracle: edit the data, compile, and take the difference as the hot-fix.
package roundtrip
