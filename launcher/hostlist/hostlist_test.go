package hostlist

import (
	"strings"
	"testing"
)

func TestHostLists(t *testing.T) {
	for list, want := range map[string]string{
		"n[08-11]": "n08 n09 n10 n11", "n[8-10]": "n8 n9 n10", "n[001-002,7],gpu5 x": "n001 n002 n7 gpu5 x",
		"r[1-2]n[01-02]": "r1n01 r1n02 r2n01 r2n02", "n[1-2]-ib": "n1-ib n2-ib", "me@10.0.0.[1-2]": "me@10.0.0.1 me@10.0.0.2",
		"n[3-1]": "", "n[]": "", "n[a-b]": "", "n[1-2": "", "n1]": "", "n[1-999]x[1-999]": "", "-oProxyCommand=x": "", "a;b": "", ",": "",
	} {
		if hosts, err := Expand(list); strings.Join(hosts, " ") != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v", list, hosts, err)
		}
	}
}

func FuzzHostLists(f *testing.F) {
	f.Add("r[1-2]n[08-10,7]-ib, x")
	f.Fuzz(func(t *testing.T, list string) {
		hosts, _ := Expand(list)
		for _, host := range hosts {
			if !hostName().MatchString(host) || len(hosts) > Max {
				t.Fatalf("%q is among %d hosts", host, len(hosts))
			}
		}
	})
}
