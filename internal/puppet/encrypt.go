package puppet

import (
	"context"
	"errors"
	"os"

	"repair/internal/source"
)

// Encrypt returns a text as eyaml's ENC[PKCS7,...], for the public key in a file.
func (p *Pool) Encrypt(ctx context.Context, keyFile, text string) (block string, err error) {
	key, err := os.ReadFile(keyFile)
	if err == nil {
		err = p.Call(ctx, "encrypt", map[string]any{"key": string(key), "text": []byte(text)}, &block)
	}
	if err != nil && !errors.Is(err, ctx.Err()) {
		return "", &source.Diagnostic{
			Summary: "cannot encrypt with " + keyFile + ": " + err.Error(), Remedy: "Give --encrypt=FILE the file public_key.pkcs7.pem.",
		}
	}
	return block, err
}
