package engine

import (
	"reflect"
	"testing"
)

// fill sets everything in a value to something other than zero.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.String:
		v.SetString("set")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.SetInt(1)
	}
}

// lost lists the settings of an exported value that its internal counterpart lacks.
func lost(path string, exported, internal reflect.Value) (paths []string) {
	switch {
	case !internal.IsValid() || internal.IsZero():
		return []string{path}
	case exported.Kind() == reflect.Struct:
		for i := range exported.NumField() {
			name := exported.Type().Field(i).Name
			paths = append(paths, lost(path+"."+name, exported.Field(i), internal.FieldByName(name))...)
		}
	case exported.Kind() == reflect.Slice:
		return lost(path, exported.Index(0), internal.Index(0))
	case exported.Kind() == reflect.Pointer:
		return lost(path, exported.Elem(), internal.Elem())
	}
	return paths
}

func TestEverySettingReachesTheEngine(t *testing.T) {
	var p Profile
	fill(reflect.ValueOf(&p).Elem())
	// Only the front ends ask whether a profile is for production.
	if got := lost("Profile", reflect.ValueOf(p), reflect.ValueOf(p.config())); !reflect.DeepEqual(got, []string{"Profile.Production"}) {
		t.Errorf("these settings are lost: %v", got)
	}
}
