// Package filled makes values with every exported field set, for the tests of the stored formats.
// A field that is added to a working type is filled too, so a round trip shows when the stored form forgets it.
package filled

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"
)

// Choices lists the values to choose from, for the types that cannot take any.
type Choices map[reflect.Type][]any

// Value returns the same T for the same seed. Booleans are true for seed 0, and otherwise random. Texts are absolute paths.
func Value[T any](seed uint64, choices Choices) T {
	var v T
	filler{rand.New(rand.NewPCG(seed, 0)), choices, seed == 0}.fill(reflect.ValueOf(&v).Elem())
	return v
}

type filler struct {
	random  *rand.Rand
	choices Choices
	allTrue bool
}

func (f filler) fill(v reflect.Value) {
	number := 1 + f.random.IntN(250)
	if choices := f.choices[v.Type()]; choices != nil {
		v.Set(reflect.ValueOf(choices[number%len(choices)]))
		return
	}
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(int64(number)<<23, 0).UTC()))
	case kind == reflect.Bool:
		v.SetBool(f.allTrue || number%2 == 0)
	case v.CanInt():
		v.SetInt(int64(number))
	case v.CanUint():
		v.SetUint(uint64(number))
	case kind == reflect.String:
		v.SetString(fmt.Sprintf("/text%d", number))
	case kind == reflect.Interface:
		v.Set(reflect.ValueOf(int64(number)))
	default:
		f.fillParts(v)
	}
}

func (f filler) fillParts(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		f.fill(v.Index(0))
	case reflect.Array:
		for i := range v.Len() {
			f.fill(v.Index(i))
		}
	case reflect.Map:
		key := reflect.New(v.Type().Key()).Elem()
		item := reflect.New(v.Type().Elem()).Elem()
		f.fill(key)
		f.fill(item)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, item)
	case reflect.Struct:
		for field, part := range v.Fields() {
			if field.IsExported() {
				f.fill(part)
			}
		}
	default:
		panic("cannot fill a " + v.Type().String())
	}
}

// Fields describes each field within v on a line of its own, by its Go name, as gob knows it.
func Fields(name string, v reflect.Value) []string {
	var lines []string
	switch kind := v.Kind(); {
	case v.IsZero():
		return []string{name + " is not set"}
	case v.Type() == reflect.TypeFor[time.Time]():
		return []string{name + " = " + v.Interface().(time.Time).UTC().Format(time.RFC3339)}
	case kind == reflect.Pointer:
		return Fields(name, v.Elem())
	case kind == reflect.Struct:
		for field, part := range v.Fields() {
			if field.IsExported() {
				lines = append(lines, Fields(name+"."+field.Name, part)...)
			}
		}
	case kind == reflect.Slice || kind == reflect.Map:
		for key, item := range v.Seq2() {
			lines = append(lines, Fields(fmt.Sprintf("%s[%v]", name, key), item)...)
		}
	case kind == reflect.String:
		return []string{name + " = " + v.String()}
	default:
		return []string{fmt.Sprintf("%s = %v", name, v)}
	}
	return lines
}

// Missing lists the Fields of want that got lacks.
func Missing(got, want any) []string {
	kept := Fields("", reflect.ValueOf(got))
	return slices.DeleteFunc(Fields("", reflect.ValueOf(want)), func(line string) bool { return slices.Contains(kept, line) })
}
