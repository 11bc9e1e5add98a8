package settings

import (
	"reflect"
	"slices"
)

// Clone returns a copy of config that shares no list with it.
func Clone[T any](config T) T {
	for field, value := range reflect.ValueOf(&config).Elem().Fields() {
		if isLoaded(field) {
			value.Set(cloneLists(value))
		}
	}
	return config
}

func cloneLists(value reflect.Value) reflect.Value {
	if value.Kind() != reflect.Slice || value.Len() == 0 {
		return value
	}
	clone := reflect.MakeSlice(value.Type(), value.Len(), value.Len())
	for i, item := range value.Seq2() {
		clone.Index(int(i.Int())).Set(cloneLists(item))
	}
	return clone
}

// isLoaded reports whether a [Loader] fills the field.
func isLoaded(field reflect.StructField) bool {
	return field.Tag.Get("flag") != "" || field.Tag.Get("env") != ""
}

// Rebase carries a program's edits over to a new reading of its sources. loaded
// is the first reading, edited is what the program made of it, and fresh is the
// new reading. A value that the program set stays. So does an item that it added
// to a list, and one that it removed stays out.
func Rebase[T any](loaded, edited, fresh T) T {
	before, after := reflect.ValueOf(loaded), reflect.ValueOf(fresh)
	for field, value := range reflect.ValueOf(&edited).Elem().Fields() {
		if !isLoaded(field) {
			continue
		}
		was, now := before.FieldByIndex(field.Index), after.FieldByIndex(field.Index)
		switch {
		case equal(was, now):
		case equal(was, value):
			value.Set(now)
		case value.Kind() == reflect.Slice:
			removed, added := without(was, value), without(value, was)
			value.Set(reflect.AppendSlice(without(now, removed), added))
		}
	}
	return edited
}

// without returns the items of list that are not in others.
func without(list, others reflect.Value) reflect.Value {
	unwanted := itemsIn(others)
	rest := reflect.Zero(list.Type())
	for _, item := range itemsIn(list) {
		if !slices.ContainsFunc(unwanted, func(other reflect.Value) bool { return equal(item, other) }) {
			rest = reflect.Append(rest, item)
		}
	}
	return rest
}

func itemsIn(list reflect.Value) []reflect.Value {
	items := make([]reflect.Value, list.Len())
	for i := range items {
		items[i] = list.Index(i)
	}
	return items
}

func equal(a, b reflect.Value) bool { return reflect.DeepEqual(a.Interface(), b.Interface()) }

// KeepFixed gives next the running values of the settings that only a restart
// can change. It returns the names of those that differed.
func KeepFixed[T any](running T, next *T) (differed []string) {
	for _, setting := range Of[T]() {
		was := reflect.ValueOf(running).FieldByIndex(setting.field.Index)
		now := reflect.ValueOf(next).Elem().FieldByIndex(setting.field.Index)
		if setting.has("restart") && !equal(was, now) {
			now.Set(was)
			differed = append(differed, setting.Name)
		}
	}
	return differed
}
