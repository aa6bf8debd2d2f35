package main

import (
	"fmt"
	"os"

	"repair/internal/cache"
	"repair/internal/catalog"
	"repair/internal/config"
)

// openCache returns what this build of the program has learned about some recordings, or nil.
func (f *searchFlags) openCache(recordings []string) *cache.Store {
	program, err := os.Stat("/proc/self/exe")
	if f.noCache || err != nil {
		return nil
	}
	subject := fmt.Append(nil, version(), program.Size(), program.ModTime().UnixNano())
	for _, path := range recordings {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil // The search says what is wrong with it.
		}
		subject = append(subject, data...)
	}
	kept := cache.Open(config.CacheDir("searches"), subject)
	if kept != nil {
		// The kept catalogs have tokens for their secrets, which those of this run have to match.
		catalog.TokenKey = kept.Salt()
	}
	return kept
}
