package gensort

import (
	"crypto/sha256"
	"fmt"
	"testing"
)

func TestPublishedChecksums(t *testing.T) {
	for _, c := range []struct {
		next             func(*Generator) []byte
		checksum, sha256 string
	}{
		{(*Generator).NextASCII, "1f5dfb3631a", "6c26b26a61464dd78038f9c60907c851ac043c07584b12835fe065cbca31aad2"},
		{(*Generator).NextBinary, fmt.Sprintf("%x", 2173251765740), "58bc059727593984c8b04682ac359c4db035a6225097e824afb660f275566e0c"},
	} {
		var all Summary
		hash := sha256.New()
		for start := uint64(0); start < 1000; start += 125 {
			var run Summary
			for g := At(start); run.Records < 125; {
				record := c.next(g)
				run.Add(record)
				hash.Write(record)
			}
			all.Append(run)
		}
		if got := fmt.Sprintf("%x", hash.Sum(nil)); got != c.sha256 || all.Checksum() != c.checksum || all.Records != 1000 || all.Disorders < 400 {
			t.Errorf("got %s and %+v with checksum %s", got, all, all.Checksum())
		}
	}
}
