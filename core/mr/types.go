package mr

import "github.com/ringmr/ringmr/core/codec"

// View is borrowed bytes, which cost no copy. A record or key that is a View is
// valid until the function that received it returns, and a value until the next
// one is read. It may be emitted, but not changed or kept: string(view) makes a
// copy that may. Package mrtest catches code that keeps one.
type View = codec.View

// None is the key or value of pairs that need only the other. It takes no room
// and prints as nothing.
type None struct{}

// Pair is a key with its value. It also serves as a tuple, ordered by Key and
// then by Value.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// Desc wraps a key, or a part of one, so that it sorts in descending order.
type Desc[T any] struct {
	Value T `mr:"desc"`
}

// Maybe is a side of an outer join, which is missing unless OK is set.
type Maybe[T any] struct {
	OK    bool
	Value T
}

// Number is any integer or floating-point type.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Sum is the combiner that adds.
func Sum[N Number](a, b N) N { return a + b }
