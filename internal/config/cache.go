package config

import (
	"os"
	"path/filepath"
)

// CacheDir returns the directory of that name in $REPAIR_CACHE, or else in the user's cache directory. It is "" if there is neither.
func CacheDir(name string) string {
	if dir := os.Getenv("REPAIR_CACHE"); dir != "" {
		return filepath.Join(dir, name)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "repair", name)
}
