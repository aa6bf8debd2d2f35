package engine

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"repair/engine/internal/worktree"
	"repair/internal/catalog"
	"repair/internal/source"
	"repair/synth"
	"repair/trace"
)

// RepoKey is the value of Options.Encrypt that takes the public key which the repo holds.
const RepoKey = "repo"

// restore gives the site its recording, with the code's text in place of digests.
func (s *site) restore(ctx context.Context, recording *trace.Recording) (err error) {
	baseline := s.compared()
	code := trace.Code{Catalog: baseline.Catalog, Loose: slices.Concat(baseline.Volatile, baseline.StoodIn), Dir: s.base.code.Dir}
	if s.engine.options.Encrypt != "" {
		code.Encrypt = func(token, value string) string {
			replacement, failure := s.encrypt(ctx, token, value)
			err = cmp.Or(err, failure)
			return replacement
		}
	}
	s.recording, s.secrets = recording.Restored(code)
	return err
}

// encrypt notes the edit that gives an eyaml value a new secret, and returns the token that it will have. It is "" for any other secret.
func (s *site) encrypt(ctx context.Context, token, value string) (string, error) {
	if at := slices.IndexFunc(s.rotations, func(r synth.Rotation) bool { return r.Replaces == token }); at >= 0 {
		return s.rotations[at].Token, nil
	}
	file, text, span := s.findEncrypted(token)
	if file == "" {
		return "", nil
	}
	key, err := s.publicKey()
	if err != nil {
		return "", err
	}
	block, err := s.base.pool.Encrypt(ctx, key, value)
	if err != nil {
		return "", err
	}
	rotation := synth.Rotation{Replaces: token, Token: catalog.EncryptedToken(block), File: file}
	rotation.Text = slices.Concat(text[:span[0]], []byte(block), text[span[1]:])
	s.rotations = append(s.rotations, rotation)
	return rotation.Token, nil
}

func (s *site) findEncrypted(token string) (file string, text []byte, span []int) {
	for _, standIn := range s.recorded.baseline.Known().StandIns {
		_, file, _ = strings.Cut(standIn.Name, " in ")
		if standIn.Kind != catalog.ForEncrypted || !filepath.IsLocal(file) {
			continue
		}
		text, _ = worktree.Read(s.base.code.Dir, file)
		for _, span := range encryptedValue.FindAllIndex(text, -1) {
			if catalog.EncryptedToken(string(text[span[0]:span[1]])) == token {
				return file, text, span
			}
		}
	}
	return "", nil, nil
}

var publicKeySetting = regexp.MustCompile(`pkcs7_public_key["']?\s*:\s*["']?([^\s"',}]+)`)

// publicKey is the file that was named, or the one that hiera.yaml names, or one of that name in eyaml's usual place.
func (s *site) publicKey() (string, error) {
	if named := s.engine.options.Encrypt; named != RepoKey {
		return named, nil
	}
	dir, err := filepath.Abs(s.base.code.Dir)
	if err != nil {
		return "", err
	}
	paths := []string{filepath.Join(dir, "keys/public_key.pkcs7.pem")}
	hierarchy, _ := worktree.Read(dir, "hiera.yaml")
	if found := publicKeySetting.FindSubmatch(hierarchy); found != nil {
		named := string(found[1])
		paths = append([]string{filepath.Join(dir, named), filepath.Join(dir, "keys", filepath.Base(named)), named}, paths...)
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", &source.Diagnostic{Summary: "found no public key of eyaml's in " + dir, Remedy: "Name it with --encrypt=FILE."}
}
