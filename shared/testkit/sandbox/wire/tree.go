package wire

import (
	"encoding/base64"
	"fmt"
	"iter"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// members yields the fields of an SDK struct that go on the wire.
func members(v reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for i := range v.NumField() {
			value := v.Field(i)
			if value.IsZero() && !value.CanInt() && value.Kind() != reflect.Bool {
				continue
			}
			if field := v.Type().Field(i); field.IsExported() && !yield(field.Name, value) {
				return
			}
		}
	}
}

// treeOf turns an SDK value into maps and slices, without its unset fields.
func treeOf(v reflect.Value, timestamp func(time.Time) any) any {
	v = reflect.Indirect(v)
	switch value := v.Interface().(type) {
	case time.Time:
		return timestamp(value)
	case []byte:
		return value
	}
	object := map[string]any{}
	switch v.Kind() { //nolint:exhaustive // Every other kind is a scalar.
	case reflect.Struct:
		for name, field := range members(v) {
			object[name] = treeOf(field, timestamp)
		}
		return object
	case reflect.Map:
		for key, value := range v.Seq2() {
			object[key.String()] = treeOf(value, timestamp)
		}
		return object
	case reflect.Slice:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = treeOf(v.Index(i), timestamp)
		}
		return list
	}
	return v.Interface()
}

// assign fills an SDK value from decoded JSON, or from the text of a query.
func assign(v reflect.Value, tree any) error {
	if v.Kind() == reflect.Pointer {
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = v.Elem()
	}
	switch tree := tree.(type) {
	case map[string]any:
		return assignObject(v, tree)
	case []any:
		if v.Kind() != reflect.Slice {
			return fmt.Errorf("a list is no %s", v.Type())
		}
		v.Set(reflect.MakeSlice(v.Type(), len(tree), len(tree)))
		for i, item := range tree {
			if err := assign(v.Index(i), item); err != nil {
				return err
			}
		}
		return nil
	case float64:
		return assignText(v, strconv.FormatFloat(tree, 'f', -1, 64))
	}
	return assignText(v, fmt.Sprint(tree))
}

func assignObject(v reflect.Value, object map[string]any) error {
	if v.Kind() == reflect.Map {
		v.Set(reflect.MakeMap(v.Type()))
		for key, item := range object {
			value := reflect.New(v.Type().Elem())
			if err := assign(value, item); err != nil {
				return err
			}
			v.SetMapIndex(reflect.ValueOf(key), value.Elem())
		}
		return nil
	}
	if v.Kind() != reflect.Struct {
		return fmt.Errorf("an object is no %s", v.Type())
	}
	for name, item := range object {
		// A few of Systems Manager's members are in lower case.
		field := v.FieldByNameFunc(func(field string) bool { return strings.EqualFold(field, name) })
		if !field.CanSet() {
			return Unsupportedf("%s.%s", v.Type().Name(), name)
		}
		if err := assign(field, item); err != nil {
			return err
		}
	}
	return nil
}

func assignText(v reflect.Value, text string) error {
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
		return nil
	case v.Kind() == reflect.Bool:
		b, err := strconv.ParseBool(text)
		v.SetBool(b)
		return err
	case v.CanInt():
		n, err := strconv.ParseInt(text, 10, v.Type().Bits())
		v.SetInt(n)
		return err
	case v.Type() == reflect.TypeFor[[]byte]():
		blob, err := base64.StdEncoding.DecodeString(text)
		v.SetBytes(blob)
		return err
	case v.Type() == reflect.TypeFor[time.Time]():
		seconds, err := strconv.ParseFloat(text, 64)
		v.Set(reflect.ValueOf(time.UnixMilli(int64(seconds * 1000)).UTC()))
		return err
	}
	return fmt.Errorf("%q is no %s", text, v.Type())
}
