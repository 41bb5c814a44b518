package config

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/ringmr/ringmr/bench/testbed"
)

const minimalJob = "output = 'out'\n"

func loadTexts(t *testing.T, cluster, job string, settings ...string) (*Cluster, *Job, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	return Load(testbed.Write(t, ".", "c/cluster.toml", cluster), testbed.Write(t, ".", "j/job.toml", job), settings)
}

func TestHostsInheritAndSetOverrides(t *testing.T) {
	const inventory = `cpus = 4
memory = "2GB"
ssh = {user = "me", port = 2222}
[[host]]
name = "n[1-2]"
[[host]]
name = ["fat"]
cpus = 64
memory = 1073741824
ssh.user = "guest"`
	c, _, err := loadTexts(t, inventory, minimalJob, "cpus=8", "ssh.timeout=90s")
	testbed.Must(t, err)
	var got string
	for _, h := range c.Hosts {
		got += fmt.Sprintln(h.Name, h.CPUs, h.Memory, h.SSH)
	}
	if got != "n1 8 2000000000 {me 2222 [] 1m30s}\nn2 8 2000000000 {me 2222 [] 1m30s}\nfat 8 1073741824 {guest 2222 [] 1m30s}\n" {
		t.Error(got)
	}
}

func TestValues(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	_, j, err := loadTexts(t, "", "output = '~/out'\nprogram = 'p'\ndelimiter = '\\n\\n'\n[args]\nf = 1e6\nb = true", `separator=\t`, "args.s=007", "args.re=[a-z]", `input=["a","b"]`)
	testbed.Must(t, err)
	wd, _ := os.Getwd()
	got := fmt.Sprintf("%s %s %q %q %v %v", j.Output, j.Program, j.Settings.Format.Delimiter, j.Settings.Separator, j.Settings.Args, j.Inputs[""])
	if want := `/home/me/out WD/j/p "\n\n" "\t" map[b:true f:1000000 re:[a-z] s:007] {WD [a b]}`; strings.ReplaceAll(got, wd, "WD") != want {
		t.Error(got)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const text = "\ufeffjob = 'é'\r\noutput = 'out'"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(text)
	for _, saved := range []string{text, utf16} {
		if _, j, err := loadTexts(t, "", saved); err != nil || j.Name != "é" {
			t.Errorf("%q: %v", saved, err)
		}
	}
}

func TestMistakesNameFileKeyAndRemedy(t *testing.T) {
	for _, c := range [][3]string{
		{"transport = 'qiuc'", minimalJob, `c/cluster.toml: transport: unknown value "qiuc"; did you mean "quic"?`},
		{"[[host]]\nname = 'a'\nmemroy = 1", minimalJob, `host[1].memroy: unknown key; did you mean "memory"?`},
		{"[host]\nname = 'a'", minimalJob, "host: want a list of tables, each written [[host]]"},
		{"[[host]]\nname = 'a,a'", minimalJob, "a is listed twice"},
		{"memory = '1,5GB'", minimalJob, `memory: want a size such as "256MiB"`},
		{"memory = -1", minimalJob, "memory: want a size"},
		{"memory = 96", minimalJob, "memory: want at least 64 MiB, not 96"},
		{"ssh.timeout = 5", minimalJob, `ssh.timeout: want a time such as "90s", not 5`},
		{"", minimalJob + "reducers = -1", "j/job.toml: reducers: want a whole number from 0 to 65536, not -1"},
		{"", minimalJob + "job = wordcount", "j/job.toml, line 2: job: "},
		{"", minimalJob + "prefix = '../'", "prefix: it starts file names"},
		{"", "output = '$HOME/out'", "variables are not expanded"},
		{"", "[args]\n" + minimalJob, "output: this key must stand above the first [table]"},
	} {
		if _, _, err := loadTexts(t, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %s", err, c[2])
		}
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	reference, err := os.ReadFile(testbed.Checkout("docs/configuration.md"))
	testbed.Must(t, err)
	for _, key := range slices.Concat(jobKeys, clusterKeys) {
		if !regexp.MustCompile("(\\||,) `\\[*" + key + "[].`]").Match(reference) {
			t.Errorf("%s is not in the reference", key)
		}
	}
}
