package parity

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"
)

func TestSurvivesAsManyShardsAsItHasParity(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for round := range 200 {
		code := Fit(1 + round%12)
		want := make([]byte, []int{1 + random.IntN(20), random.IntN(3*code.Data*piece) + 1, code.Data * piece}[random.IntN(3)])
		_, _ = source.Read(want)
		shards, writers := make([]bytes.Buffer, code.Shards()), []io.Writer{}
		for i := range shards {
			writers = append(writers, &shards[i])
		}
		w, _ := NewWriter(code, writers)
		if _, err := w.Write(want); err != nil || w.Flush() != nil || int64(shards[0].Len()) != code.ShardSize(int64(len(want))) {
			t.Fatalf("%v: %d bytes gave shards of %d: %v", code, len(want), shards[0].Len(), err)
		}
		lost := random.Perm(code.Shards())[:random.IntN(code.Parity+2)]
		r, _ := NewReader(code, int64(len(want)), func(shard int, offset int64) (io.ReadCloser, error) {
			data := shards[shard].Bytes()[offset:]
			if slices.Contains(lost, shard) {
				data = data[:random.IntN(len(data))]
			}
			return io.NopCloser(iotest.HalfReader(bytes.NewReader(data))), nil
		})
		if got, err := io.ReadAll(r); (err == nil) != (len(lost) <= code.Parity) || !bytes.HasPrefix(want, got) || err == nil && len(got) != len(want) {
			t.Fatalf("%v without %v: got %d bytes of %d, and %v", code, lost, len(got), len(want), err)
		}
	}
}
