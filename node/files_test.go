package node

import (
	"io"
	"testing"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/net/blocks"
)

func TestPeersCanNameOnlyTheJobsFiles(t *testing.T) {
	dir := t.TempDir()
	secret := testbed.Write(t, dir, "secret", "hidden")
	listed, err := input.List(dir, []string{testbed.Write(t, dir, "in", "public")})
	testbed.Must(t, err)
	var f Files
	f.Export(listed, t.TempDir())
	r, err := f.read(blocks.Stretch{Path: listed[0].Path, Offset: 1, Length: 3})
	testbed.Must(t, err)
	if got, err := io.ReadAll(r); string(got) != "ubl" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, s := range []blocks.Stretch{{Path: secret}, {Path: "saved/../../secret"}, {Path: "journal"}, {Path: "attempts/1.0"}, {Path: listed[0].Path, Offset: -1}, {Path: listed[0].Path, Length: 7}} {
		if _, err := f.read(s); err == nil {
			t.Errorf("%+v was served", s)
		}
	}
	for _, name := range []string{"../x", secret + "2", "..", "a/b", "journal", "new/part", "attempts/../journal", "saved/..", "saved/"} {
		if _, err := f.create(name); err == nil {
			t.Errorf("%s was created", name)
		}
	}
}
