// Package value holds Puppet's plain data in Go: nil (undef), bool, int64, float64, string, []any and Hash.
package value

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Hash keeps its entries in order, as Puppet does.
type Hash []Entry

// Entry is one key of a Hash with its value.
type Entry struct {
	Key   string
	Value any
}

// Get returns the value under key.
func (h Hash) Get(key string) (any, bool) {
	for _, entry := range h {
		if entry.Key == key {
			return entry.Value, true
		}
	}
	return nil, false
}

// With returns a copy in which key has the value; a new key goes last.
func (h Hash) With(key string, v any) Hash {
	out := slices.Clone(h)
	for i := range out {
		if out[i].Key == key {
			out[i].Value = v
			return out
		}
	}
	return append(out, Entry{key, v})
}

// Without returns a copy that lacks key.
func (h Hash) Without(key string) Hash {
	return slices.DeleteFunc(slices.Clone(h), func(entry Entry) bool { return entry.Key == key })
}

// MarshalJSON writes the entries in order.
func (h Hash) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for i, entry := range h {
		key, _ := json.Marshal(EscapeBytes(entry.Key)) // A string cannot fail.
		item, err := JSON{entry.Value}.MarshalJSON()
		if err != nil {
			return nil, err
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, key...)
		out = append(out, ':')
		out = append(out, item...)
	}
	return append(out, '}'), nil
}

// UnmarshalJSON reads an object, keeping the order of its keys at every depth.
func (h *Hash) UnmarshalJSON(data []byte) error {
	v, err := FromJSON(data)
	hash, ok := v.(Hash)
	if err == nil && v != nil && !ok {
		return fmt.Errorf("expected a JSON object, not %.40s", data)
	}
	*h = hash
	return err
}

// JSON carries any value through encoding/json without losing key order or integers.
type JSON struct{ Value any }

// MarshalJSON writes the value. A whole Float keeps its ".0", without which it would be read as an Integer.
func (j JSON) MarshalJSON() ([]byte, error) {
	switch v := j.Value.(type) {
	case string:
		return json.Marshal(EscapeBytes(v))
	case Hash:
		return v.MarshalJSON()
	case float64:
		if v == math.Trunc(v) && math.Abs(v) <= math.MaxInt64 {
			return []byte(Text(v)), nil
		}
	case []any:
		if len(v) > 0 {
			items := make([]JSON, len(v))
			for i, item := range v {
				items[i].Value = item
			}
			return json.Marshal(items)
		}
	}
	return json.Marshal(j.Value)
}

// UnmarshalJSON reads the value.
func (j *JSON) UnmarshalJSON(data []byte) (err error) {
	j.Value, err = FromJSON(data)
	return err
}

// FromJSON reads a text that is one JSON value.
func FromJSON(data []byte) (any, error) {
	// Reading by tokens would neither bound the depth nor see what follows the value.
	if !json.Valid(data) {
		return nil, json.Unmarshal(data, new(json.RawMessage))
	}
	// Puppet 7 falls back on PSON, whose strings may hold any bytes.
	if !utf8.Valid(data) {
		data = []byte(EscapeBytes(string(data)))
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decode(decoder)
}

func decode(decoder *json.Decoder) (any, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case string:
		return UnescapeBytes(token), nil
	case json.Number:
		if n, err := token.Int64(); err == nil {
			return n, nil
		}
		return token.Float64()
	case json.Delim:
		items := []any{}
		for decoder.More() {
			item, err := decode(decoder)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		if _, err := decoder.Token(); err != nil || token == '[' {
			return items, err
		}
		hash := make(Hash, 0, len(items)/2)
		for pair := range slices.Chunk(items, 2) {
			hash = append(hash, Entry{Text(pair[0]), pair[1]})
		}
		return hash, nil
	}
	return token, nil
}

// Equal reports whether two values are the same, the order of hash keys included.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case Hash:
		b, ok := b.(Hash)
		return ok && slices.EqualFunc(a, b, func(x, y Entry) bool { return x.Key == y.Key && Equal(x.Value, y.Value) })
	}
	return a == b
}

// Text is what interpolating the value gives.
func Text(v any) string {
	var parts []string
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case float64:
		text := strconv.FormatFloat(v, 'f', -1, 64)
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		return text
	case []any:
		for _, item := range v {
			parts = append(parts, Text(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case Hash:
		for _, entry := range v {
			parts = append(parts, entry.Key+" => "+Text(entry.Value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return fmt.Sprint(v)
}

// Texts flattens a scalar or nested arrays into the text of each element, leaving out undef.
func Texts(v any) []string {
	items, ok := v.([]any)
	switch {
	case v == nil:
		return nil
	case !ok:
		return []string{Text(v)}
	}
	var texts []string
	for _, item := range items {
		texts = append(texts, Texts(item)...)
	}
	return texts
}

// Map is for many lookups in a large hash.
func (h Hash) Map() map[string]any {
	entries := make(map[string]any, len(h))
	for _, entry := range slices.Backward(h) {
		entries[entry.Key] = entry.Value
	}
	return entries
}
