package report

import "reflect"

// Everything hides the secrets in every string that can be reached from pointer, so that a new field cannot leak.
// It leaves a field that is tagged `mask:"-"`. Slices are copied first, since others may hold them.
func (m *Masker) Everything(pointer any) { m.walk(reflect.ValueOf(pointer).Elem()) }

func (m *Masker) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(m.Text(v.String()))
	case reflect.Pointer:
		if !v.IsNil() {
			m.walk(v.Elem())
		}
	case reflect.Slice:
		if v.Len() > 0 {
			v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		}
		for i := range v.Len() {
			m.walk(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() && field.Tag.Get("mask") != "-" {
				m.walk(v.Field(i))
			}
		}
	default:
	}
}
