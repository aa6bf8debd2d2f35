package live

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/internal/value"
	"repair/trace/internal/agent"
	"repair/trace/internal/classify"
	"repair/trace/internal/readonly"
)

const (
	maxTypeTime    = 30 * time.Second
	maxReadingTime = time.Minute
)

// Reader reads one machine, always for the same resources.
type Reader struct {
	Settings   agent.Settings
	RawCatalog []byte
	Catalog    *catalog.Catalog
	// Key keys the digests that stand for secrets.
	Key []byte
}

// Survey is one reading of the machine.
type Survey struct {
	// Readings have digests in place of the Secrets.
	Readings agent.Readings
	Secrets  []string
}

// First reads the machine before the fix.
func (r Reader) First(ctx context.Context) Survey {
	return r.read(ctx, agent.ReadRequest{Titles: Titles(r.Catalog)})
}

// Last reads the types again that the first reading had an answer for.
func (r Reader) Last(ctx context.Context, first agent.Readings) Survey {
	known := map[string]string{}
	for typ, read := range first {
		for title, reading := range read.Resources {
			known[reference(typ, title)] = reading.Digest
		}
	}
	titles := Titles(r.Catalog)
	maps.DeleteFunc(titles, func(typ string, _ []string) bool { return len(first[typ].Resources) == 0 && !first[typ].Listed })
	return r.read(ctx, agent.ReadRequest{Titles: titles, Known: known})
}

// WithoutFileChanges reads some types as they would be now, had no recorded file changed.
func (r Reader) WithoutFileChanges(ctx context.Context, types []string, changes []classify.Change) agent.Readings {
	files := filesBefore(changes)
	if len(files) == 0 {
		return nil
	}
	titles := Titles(r.Catalog)
	maps.DeleteFunc(titles, func(typ string, _ []string) bool { return !slices.Contains(types, typ) })
	return r.read(ctx, agent.ReadRequest{Titles: titles, Files: files}).Readings
}

func (r Reader) read(ctx context.Context, request agent.ReadRequest) Survey {
	if len(request.Titles) == 0 {
		return Survey{}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxReadingTime, errors.New("the providers took more than a minute"))
	defer cancel()
	request.Catalog = r.RawCatalog
	request.Salt = string(r.Key)
	request.TypeTime = maxTypeTime
	survey := Survey{Readings: r.Settings.Read(ctx, request)}
	for _, read := range survey.Readings {
		for title, reading := range read.Resources {
			survey.Secrets = append(survey.Secrets, r.hideSecrets(title, reading.Properties)...)
		}
	}
	return survey
}

// hideSecrets replaces the secret values by digests, and returns them.
func (r Reader) hideSecrets(title string, properties map[string]agent.Property) (secrets []string) {
	for name, property := range properties {
		// A setting's name may be the title, as in database/password.
		ofSecretSetting := name == "value" && slices.ContainsFunc(titleWords(title), secret.IsName)
		if !property.Secret && !secret.IsName(name) && !ofSecretSetting || property.Value.Value == "absent" {
			continue
		}
		secrets = append(secrets, value.Texts(property.Value.Value)...)
		mac := hmac.New(sha256.New, r.Key)
		mac.Write([]byte(diffmodel.ComparableText(property.Value.Value)))
		property.Value.Value = fmt.Sprintf("%s%.8x>", catalog.SensitivePrefix, mac.Sum(nil))
		property.Default.Value = nil
		property.Secret = true
		properties[name] = property
	}
	return secrets
}

// filesBefore is the state before the fix of each path that changed. A file whose old content is not known is hidden.
func filesBefore(changes []classify.Change) map[string]readonly.File {
	files := map[string]readonly.File{}
	for _, c := range changes {
		was := cmp.Or(c.Before, &diffmodel.State{Absent: true})
		hidden := was.Absent || was.Withheld != ""
		// Without the accounts, or a running program's data, a provider might read nothing at all.
		isNeeded := c.Noise != "" && (!classify.Within(c.Name, "/etc") || was.Withheld != "" || c.Before == nil)
		if isNeeded || was.Type == "" && c.After.Type == "" {
			continue
		}
		if _, replaced := files[c.Name]; c.Kind == diffmodel.Rename && !replaced {
			files[c.Name] = readonly.File{Absent: true}
		}
		if was.Type != diffmodel.Directory {
			files[cmp.Or(c.From, c.Name)] = readonly.File{
				Absent: hidden, Target: was.Target, Content: was.Content, Mode: was.Mode, OwnedLike: c.Name,
			}
		}
	}
	return files
}

// Warnings say what was not read.
func (s Survey) Warnings() []reason.Reason {
	var warnings []reason.Reason
	for _, typ := range slices.Sorted(maps.Keys(s.Readings)) {
		read := s.Readings[typ]
		if read.Error != "" {
			warnings = append(warnings, reason.TypeNotRead.With(typ, secret.Mask(read.Error)))
		}
		if read.ListError != "" {
			warnings = append(warnings, reason.InstancesNotRead.With(typ, secret.Mask(read.ListError)))
		}
		if titles := slices.Sorted(maps.Keys(read.Failures)); len(titles) > 0 {
			warnings = append(warnings, reason.ResourcesNotRead.With(typ, secret.Mask(reason.Few(titles)), secret.Mask(read.Failures[titles[0]])))
		}
	}
	return warnings
}

func reference(typ, title string) string { return typ + "[" + title + "]" }
