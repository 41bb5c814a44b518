package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/ringmr/ringmr/bench/data"
	"github.com/ringmr/ringmr/bench/testbed"
)

var screenshots = flag.String("screenshots", "", "a directory for a picture of each view")

// hostile is a key and a line of the log.
const hostile = "<script>document.title=1234</script><img/src=x>"

type browser struct {
	*testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	t.Helper()
	testbed.NeedPrograms(t, "chromium")
	ctx, quit := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.ExecPath("chromium"),
		chromedp.WindowSize(1200, 760), chromedp.WSURLReadTimeout(time.Minute), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); quit() })
	return browser{t, ctx}
}

// see waits for a view to show some text, with nothing of the job's among its elements.
func (b browser) see(name, address, view, want string) {
	b.Helper()
	testbed.Must(b.T, chromedp.Do(b.ctx, chromedp.Navigate("about:blank"), chromedp.Navigate(address+"#"+view)))
	var text string
	if !await(time.Minute, func() bool {
		text, _ = chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.title + document.body.innerText`))
		return strings.Contains(text, want)
	}) {
		b.Fatalf("%s lacks %q:\n%s", view, want, text)
	}
	if n, err := chromedp.Run(b.ctx, chromedp.Evaluate[int](`document.querySelectorAll("script, img").length`)); n != 2 || err != nil || strings.HasPrefix(text, "1234") {
		b.Errorf("%s has %d scripts and images: %v", view, n, err)
	}
	if *screenshots != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		testbed.Must(b.T, errors.Join(err, os.WriteFile(filepath.Join(*screenshots, name+"-"+view+".png"), picture, 0o644)))
	}
}

func get(t *testing.T, address string) (status int, body string) {
	t.Helper()
	response, err := http.Get(address)
	testbed.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testbed.Must(t, err)
	return response.StatusCode, string(text)
}

func TestPageAndReport(t *testing.T) {
	b, binary, dir := newBrowser(t), testbed.Build(t, "cmd/mrlaunch"), t.TempDir()
	testbed.StandIn(t, testbed.PlainLogin)
	cluster := testbed.Write(t, dir, "cluster.toml", "cpus = 2\nmemory = '1GiB'\nnetwork = 'lo'\n[[queue]]\nname = 'genomes'\nshare = 70\n[[queue]]\nname = 'students'\n[[host]]\nname = 'n[1-3]'")
	// The reducer of part 0 comes last, waits, and then fails.
	job := testbed.Write(t, dir, "job.toml", "input = '"+generate(t, data.Events, 8e6)+`'
output = "out"
reducers = 12
attempts = 2
mapper = """sleep 0.2; echo $KEY >&2; awk -v k=$KEY 'NR % 5 < 2 {printf k OFS} 1' OFS='\t'"""
reducer = "sleep 0.3; uniq; [ $RINGMR_TASK != 0 ] || { until [ -d $RINGMR_JOB_DIR/gate ]; do sleep 0.1; done; false; }"
env.KEY = "`+hostile+`"`)
	cmd := exec.Command(binary, cluster, job)
	stderr, err := os.Create(dir + "/stderr")
	cmd.Stderr = stderr
	testbed.Must(t, errors.Join(err, cmd.Start()))
	defer func() { _ = cmd.Process.Kill() }()
	address := ""
	await(time.Minute, func() bool {
		address = regexp.MustCompile(`http://127\S+`).FindString(read(dir + "/stderr"))
		return address != ""
	})
	root, token, _ := strings.Cut(address, "?")
	for path, want := range map[string]string{"": "<title>", "state": `"job"`, "metrics": `ringmr_counter{name=`, "debug/pprof/goroutine": "goroutine profile"} {
		for _, query := range []string{"", "?token=wrong"} {
			if status, _ := get(t, root+path+query); status != http.StatusUnauthorized {
				t.Errorf("/%s%s gave %d", path, query, status)
			}
		}
		if !await(time.Minute, func() bool { _, body := get(t, root+path+"?debug=1&"+token); return strings.Contains(body, want) }) {
			t.Errorf("/%s lacks %s", path, want)
		}
	}
	views := map[string]string{"overview": "11 of 12", "timeline": "Each thread", "tasks": "page 1 of 1", "partitions": "<script>", "shuffle": "n3", "hosts": "n2", "counters": "input_records", "log": hostile}
	for _, view := range append([]string{"overview"}, slices.Collect(maps.Keys(views))...) {
		b.see("running", address, view, views[view])
	}
	testbed.Must(t, os.Mkdir(dir+"/gate", 0o700))
	if cmd.Wait() == nil {
		t.Fatal("the job succeeded")
	}
	report, _ := testbed.Run(t, exec.Command(binary, "report", dir+"/out"))
	views["overview"], views["tasks"] = "skew: partition", "exit status 1"
	for view, want := range views {
		b.see("failed", "file://"+strings.TrimSpace(report), view, want)
	}

	testbed.Must(t, os.Remove(dir+"/gate"))
	up, _ := testbed.Run(t, exec.Command(binary, "up", cluster, "--json"))
	defer testbed.Run(t, exec.Command(binary, "down", cluster))
	var answer struct{ Page string }
	testbed.Must(t, json.Unmarshal([]byte(up), &answer))
	testbed.Run(t, exec.Command(binary, "submit", cluster, job, "--restart"))
	b.see("cluster", answer.Page, "overview", "stage 2")
	b.see("cluster", answer.Page+"&job=1", "partitions", "<script>")
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	testbed.NeedPrograms(t, "nft")
	r := rig{Hosts: testbed.Up(t, 4), binary: testbed.Build(t, "cmd/mrlaunch"), dir: t.TempDir()}
	doctor := func(status int, inventory string, arguments ...string) string {
		cmd := r.On("head", append([]string{r.binary, "doctor", testbed.Write(t, r.dir, "cluster.toml", "ssh.timeout = '2s'\n[[host]]\n"+inventory)}, arguments...)...)
		stdout, _ := testbed.Expect(t, status, cmd)
		t.Log(stdout)
		return stdout
	}
	mustSay(t, doctor(0, "name = 'n[1-2]'", "--set=output="+r.dir+"/out"), "n1    ok ")
	r.Cut("n3")
	testbed.Run(t, r.On("n2", "nft", "add table inet t; add chain inet t c { type filter hook input priority 0; }; add rule inet t c meta l4proto udp drop"))
	found := doctor(1, "name = 'n[1-3]'\n[[host]]\nname = 'n4'\nscratch = '/proc/x'", "--set=output="+r.Local()+"/out")
	for _, want := range []string{"n3: it is down", "n1: UDP to n2 is blocked", "n4: scratch is not writable", "n1: the output path " + r.Local() + " is not shared"} {
		mustSay(t, found, want)
	}
}

func TestArchiveRunsForAnotherUser(t *testing.T) {
	t.Parallel()
	testbed.Need(t, os.Geteuid() == 0, "root")
	dir, err := os.MkdirTemp("", "ringmr-dist-")
	testbed.Must(t, errors.Join(err, os.Chown(dir, 65534, 65534)))
	defer os.RemoveAll(dir)
	testbed.Run(t, exec.Command("make", "-C", testbed.Checkout("."), "dist", "DIST="+dir))
	cmd := exec.Command("sh", "-ec", `sha256sum -c SHA256SUMS; tar xzf ringmr-*-`+runtime.GOARCH+`.tar.gz; cd ringmr-*/; ./mrlaunch cluster.toml examples/job.toml; grep -c . examples/out/part-r-00000`)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if stdout, _ := testbed.Run(t, cmd); !regexp.MustCompile(`amd64.tar.gz: OK\n.*arm64.tar.gz: OK\n\d{4,}\n$`).MatchString(stdout) {
		t.Error(stdout)
	}
}
