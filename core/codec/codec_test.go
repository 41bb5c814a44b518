package codec

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func coders[T any](t *testing.T, mode Mode) (*Encoder[T], *Decoder[T]) {
	t.Helper()
	layout, err := Compile[T](mode)
	if err != nil {
		t.Fatal(err)
	}
	return NewEncoder[T](layout), NewDecoder[T](layout, Direct)
}

// ascending checks that values come back whole and, as keys, keep their order.
func ascending[T any](t *testing.T, values ...T) {
	t.Helper()
	for _, mode := range []Mode{Key, Order, Value} {
		encoder, decoder := coders[T](t, mode)
		var previous string
		for i, value := range values {
			encoded := strings.Clone(encoder.Encode(value))
			if got := decoder.Decode([]byte(encoded)); fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", value) {
				t.Errorf("mode %d: %#v came back as %#v", mode, value, got)
			}
			if i > 0 && (mode != Value && encoded <= previous || mode == Order && strings.HasPrefix(encoded, previous)) {
				t.Errorf("mode %d: %#v is not after %#v", mode, value, values[i-1])
			}
			previous = encoded
		}
	}
}

func TestOrderAndRoundTrip(t *testing.T) {
	ascending(t, false, true)
	ascending[int8](t, -128, -1, 0, 127)
	ascending[int32](t, math.MinInt32, -256, 0, 1, 256)
	ascending(t, math.MinInt64, -1, 0, 255, 256, math.MaxInt64)
	ascending[uint16](t, 0, 255, 256, 65535)
	ascending[uint64](t, 0, 1<<63, math.MaxUint64)
	ascending(t, math.Inf(-1), -1e300, -1e-300, 0, 5e-324, 1, math.Inf(1))
	ascending[float32](t, -2.5, -1, 0, 0.1)
	ascending(t, "", "\x00", "\x00\x00", "\x00\x01", "\x00\xff", "a", "a\x00", "ab", "\xff")
	ascending(t, "seven b\x00", "seven by\x00", "seven bytes and\x00", "seven bytes and\x00.", "seven bytes and.")
	ascending[uint32](t, 0, 1<<31, math.MaxUint32)
	ascending(t, []byte{0}, []byte{0, 0}, []byte{1})
	ascending(t, [3]byte{0, 9, 9}, [3]byte{1, 0, 0})
	ascending(t, [2]int16{-1, 5}, [2]int16{0, -5})
	ascending(t, nil, []string{""}, []string{"", ""}, []string{"a"})
	ascending(t, nil, []int32{-1}, []int32{-1, 0}, []int32{4})
	ascending(t, time.Time{}, time.Unix(-1, 999).UTC(), time.Unix(0, 0).UTC(), time.Date(9000, 1, 1, 0, 0, 0, 1, time.UTC))
}

func TestStructsSortFieldByField(t *testing.T) {
	type key struct {
		name  string
		Score float64 `mr:"desc"`
		Tag   string  `mr:"desc"`
		Rest  []int8
	}
	r, texts := rand.New(rand.NewPCG(1, 1)), []string{"", "\x00", "\x00\xff", "a", "a\x00", "a\x01"}
	keys := make([]key, 500)
	for i := range keys {
		keys[i] = key{texts[r.IntN(len(texts))], float64(r.IntN(5) - 2), texts[r.IntN(len(texts))], []int8{-1, 1}[r.IntN(2):]}
	}
	order := func(a, b key) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(b.Score, a.Score), cmp.Compare(b.Tag, a.Tag), slices.Compare(a.Rest, b.Rest))
	}
	slices.SortFunc(keys, order)
	ascending(t, slices.CompactFunc(keys, func(a, b key) bool { return order(a, b) == 0 })...)
}

// A key's part is the hash of this encoding, so it must never change.
func TestKeyEncodingIsFrozen(t *testing.T) {
	type key struct {
		B bool
		I int16
		F float32
		T time.Time
		S string
		L []uint8
		N []int8
		D uint8 `mr:"desc"`
		Z string
	}
	encoder, _ := coders[key](t, Key)
	got := encoder.Encode(key{true, -2, 1, time.Unix(1, 2), "a\x00", []byte{7}, []int8{0}, 1, "z"})
	if want := "01 7ffe bf800000 800000000000000100000002 6100ff0001 070001 018000 fe 7a"; fmt.Sprintf("%x", got) != strings.ReplaceAll(want, " ", "") {
		t.Errorf("got %x", got)
	}
}

func TestEqualKeysEncodeAlike(t *testing.T) {
	floats, _ := coders[float64](t, Key)
	times, _ := coders[time.Time](t, Key)
	if strings.Clone(floats.Encode(0)) != floats.Encode(math.Copysign(0, -1)) ||
		strings.Clone(times.Encode(time.Unix(5, 0).UTC())) != times.Encode(time.Unix(5, 0).In(time.FixedZone("", 3600))) {
		t.Error("equal keys differ")
	}
}

func TestRefusedTypes(t *testing.T) {
	type tree struct{ Children []tree }
	_, maps := Compile[struct{ M map[int]int }](Value)
	_, pointers := Compile[[]*int](Key)
	_, cycles := Compile[tree](Value)
	for want, err := range map[string]error{"field M: map[int]int is none of": maps, "*int is none of": pointers, "contains itself": cycles} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
