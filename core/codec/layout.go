// Package codec turns Go values into bytes and back. Reflection runs once for
// each type, to compile it into a Layout; records are then coded by offset.
//
// Keys are encoded so that byte order is their natural order, field by field.
// That encoding is frozen, because a key's part is the hash of it:
//
//	bool      0 or 1
//	integer   big-endian at its own width, with the sign bit of a signed one flipped
//	float     big-endian bits, all flipped if negative and else only the sign
//	time      Unix seconds as int64, then nanoseconds as uint32
//	string    its bytes if nothing follows; else with 00 as 00 FF, then 00 01
//	slice     01 before each element, then 00
//	desc      the field's encoding with every bit flipped
package codec

import (
	"fmt"
	"reflect"
	"slices"
	"time"
)

// View is bytes that a decoder lends.
type View []byte

// Mode is what an encoding is for.
type Mode int

const (
	// Key keeps order, and encodes values that are equal in the same way: -0 as
	// 0, all NaNs as one, times in UTC.
	Key Mode = iota
	// Order keeps order and loses nothing. No encoding is a prefix of another.
	Order
	// Value is the quickest, and keeps no order.
	Value
)

type kind uint8

const (
	kindCopy kind = iota // memory as it is
	kindBool
	kindInt
	kindUint
	kindFloat
	kindTime
	kindByteArray
	kindString
	kindBytes
	kindView
	kindSlice
	kindDescending
)

// op codes one field.
type op struct {
	kind         kind
	offset, size uintptr
	// last marks text that runs to the end of the encoding.
	last bool
	// inner codes a slice's element, of the given size, or a descending field.
	inner []op
	slice reflect.Type
	plain bool // the elements hold no pointers
}

// Layout is the compiled form of a type.
type Layout struct {
	mode Mode
	ops  []op
	// Borrows says that the type holds a View.
	Borrows bool
	// Plain says that it holds no pointers.
	Plain bool
}

// maxOps bounds the fields of a type, with arrays written out.
const maxOps = 1 << 16

// Compile returns the layout of T, or says why T cannot be encoded.
func Compile[T any](mode Mode) (*Layout, error) {
	t := reflect.TypeFor[T]()
	l := &Layout{mode: mode, Plain: true}
	var err error
	if l.ops, err = l.compile(nil, t, 0, nil); err != nil {
		return nil, fmt.Errorf("%v cannot be a key or a value: %w", t, err)
	}
	if n := len(l.ops); n > 0 && mode != Order {
		l.ops[n-1].last = true
	}
	return l, nil
}

func (l *Layout) compile(ops []op, t reflect.Type, offset uintptr, parents []reflect.Type) ([]op, error) {
	if slices.Contains(parents, t) {
		return nil, fmt.Errorf("%v contains itself", t)
	}
	if len(ops) > maxOps {
		return nil, fmt.Errorf("it has more than %d fields", maxOps)
	}
	parents = append(parents, t)
	o := op{offset: offset, size: t.Size()}
	switch k := t.Kind(); {
	case t == reflect.TypeFor[View]():
		o.kind, l.Borrows = kindView, true
	case k == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]()):
		o.kind = kindTime
	case k == reflect.Bool:
		o.kind = kindBool
	case k >= reflect.Int && k <= reflect.Int64:
		o.kind = kindInt
	case k >= reflect.Uint && k <= reflect.Uint64:
		o.kind = kindUint
	case k == reflect.Float32 || k == reflect.Float64:
		o.kind = kindFloat
	case k == reflect.String:
		o.kind = kindString
	case k == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		o.kind = kindBytes
	case k == reflect.Array && t.Elem().Kind() == reflect.Uint8:
		o.kind = kindByteArray
	case k == reflect.Slice:
		return l.compileSlice(ops, t, offset, parents)
	case k == reflect.Array:
		return l.compileArray(ops, t, offset, parents)
	case k == reflect.Struct:
		return l.compileStruct(ops, t, offset, parents)
	default:
		return nil, fmt.Errorf("%v is none of bool, integer, float, string, time, array, slice and struct", t)
	}
	if o.kind == kindTime || o.kind >= kindString {
		l.Plain = false
	} else if l.mode == Value {
		o.kind = kindCopy
		if n := len(ops); n > 0 && ops[n-1].kind == kindCopy && ops[n-1].offset+ops[n-1].size == offset {
			ops[n-1].size += o.size
			return ops, nil
		}
	}
	return append(ops, o), nil
}

func (l *Layout) compileSlice(ops []op, t reflect.Type, offset uintptr, parents []reflect.Type) ([]op, error) {
	l.Plain = true
	inner, err := l.compile(nil, t.Elem(), 0, parents)
	o := op{kind: kindSlice, offset: offset, size: t.Elem().Size(), inner: inner, slice: t, plain: l.Plain}
	l.Plain = false
	return append(ops, o), err
}

func (l *Layout) compileArray(ops []op, t reflect.Type, offset uintptr, parents []reflect.Type) (_ []op, err error) {
	for i := range uintptr(t.Len()) {
		if ops, err = l.compile(ops, t.Elem(), offset+i*t.Elem().Size(), parents); err != nil {
			return nil, err
		}
	}
	return ops, nil
}

func (l *Layout) compileStruct(ops []op, t reflect.Type, offset uintptr, parents []reflect.Type) (_ []op, err error) {
	for field := range t.Fields() {
		switch tag := field.Tag.Get("mr"); {
		case field.Name == "_":
		case tag != "" && tag != "desc":
			err = fmt.Errorf(`the only tag is mr:"desc", not mr:%q`, tag)
		case tag == "desc" && l.mode != Value:
			var inner []op
			inner, err = l.compile(nil, field.Type, offset+field.Offset, parents)
			ops = append(ops, op{kind: kindDescending, inner: inner})
		default:
			ops, err = l.compile(ops, field.Type, offset+field.Offset, parents)
		}
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
	}
	return ops, nil
}

// shortcut is a way to code a type that has one field, at its start, with no loop.
type shortcut uint8

const (
	noShortcut shortcut = iota
	asText              // a string or bytes
	asMemory
	asInt64
	asUint64
	asInt32
	asUint32
)

func (l *Layout) shortcut() shortcut {
	if len(l.ops) != 1 || l.ops[0].offset != 0 {
		return noShortcut
	}
	switch o := l.ops[0]; {
	case o.last && o.kind >= kindString && o.kind <= kindView:
		return asText
	case o.kind == kindCopy || o.kind == kindByteArray:
		return asMemory
	case o.kind == kindInt && o.size == 8:
		return asInt64
	case o.kind == kindUint && o.size == 8:
		return asUint64
	case o.kind == kindInt && o.size == 4:
		return asInt32
	case o.kind == kindUint && o.size == 4:
		return asUint32
	}
	return noShortcut
}

// Text reports whether a value of the type starts with a string or bytes that
// are its whole encoding.
func (l *Layout) Text() bool { return l.shortcut() == asText }

// Composite reports whether values are coded field by field.
func (l *Layout) Composite() bool { return l.shortcut() == noShortcut }

// contiguous reports whether a slice's elements are encoded just as they lie in memory.
func (o *op) contiguous() bool {
	return len(o.inner) == 1 && o.inner[0].kind == kindCopy && o.inner[0].size == o.size
}
