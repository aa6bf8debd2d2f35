package secret

import "reflect"

// Everywhere returns a copy in which each string that can be reached has passed through hide, so that a new field cannot leak.
// It leaves bytes, constants of a named type, errors, the keys of maps, and the fields that are tagged `mask:"-"`.
func Everywhere[T any](v T, hide func(string) string) T {
	hideIn(reflect.ValueOf(&v).Elem(), hide)
	return v
}

// hideIn copies what it goes into, since others may hold that.
func hideIn(v reflect.Value, hide func(string) string) {
	hiddenCopy := func(of reflect.Value) reflect.Value {
		copied := reflect.New(of.Type()).Elem()
		copied.Set(of)
		hideIn(copied, hide)
		return copied
	}
	switch kind := v.Kind(); {
	case v.IsZero():
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(hide(v.String()))
	case kind == reflect.Pointer:
		v.Set(hiddenCopy(v.Elem()).Addr())
	case kind == reflect.Interface && v.NumMethod() == 0:
		v.Set(hiddenCopy(v.Elem()))
	case kind == reflect.Slice && v.Len() > 0 && v.Type().Elem().Kind() != reflect.Uint8:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			hideIn(v.Index(i), hide)
		}
	case kind == reflect.Map:
		copied := reflect.MakeMap(v.Type())
		for key, item := range v.Seq2() {
			copied.SetMapIndex(key, hiddenCopy(item))
		}
		v.Set(copied)
	case kind == reflect.Struct:
		for field, inner := range v.Fields() {
			if field.IsExported() && field.Tag.Get("mask") != "-" {
				hideIn(inner, hide)
			}
		}
	}
}
