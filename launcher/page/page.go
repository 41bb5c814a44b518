// Package page shows a job's story, or a standing cluster, in a browser.
package page

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	_ "embed" // for the files below
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"runtime/pprof"
	"strconv"
	"strings"
	"time"

	"github.com/ringmr/ringmr/launcher/story"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// State is what the page shows. Cluster is JSON, for a standing one.
type State struct {
	Story   *story.Story    `json:"story"`
	Cluster json.RawMessage `json:"cluster,omitempty"`
}

// Write writes the page. With a state it needs nothing else; without, it asks its server.
func Write(w io.Writer, state *State) error {
	// The policy lets nothing run or load but what is here, whatever the text holds.
	policy := fmt.Sprintf("default-src 'none'; connect-src 'self'; style-src 'unsafe-inline'; script-src 'sha256-%s'", base64.StdEncoding.EncodeToString(new(sha256.Sum256([]byte(script)))[:]))
	return template.Must(template.New("").Parse(markup)).Execute(w, struct {
		Policy string
		Style  template.CSS
		Script template.HTML
		State  *State
	}{policy, template.CSS(style), template.HTML("<script>" + script + "</script>"), state})
}

// Server serves the page on loopback, to those who have its address.
type Server struct {
	URL    string
	port   int
	server *http.Server
}

// Serve asks state for a job, which is 0 unless one of a cluster's is meant, without its first attempts.
func Serve(state func(job, since int) State) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	token, mux := strings.ToLower(rand.Text()), http.NewServeMux()
	number := func(r *http.Request, name string) int { n, _ := strconv.Atoi(r.FormValue(name)); return n }
	// A write fails only if the client has gone.
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _ = Write(w, nil) })
	mux.HandleFunc("GET /state", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(state(number(r, "job"), number(r, "since")))
	})
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		writeMetrics(w, state(number(r, "job"), math.MaxInt))
	})
	// Importing net/http/pprof would add these, with no token, to the default server of users' programs.
	mux.HandleFunc("GET /debug/pprof/{name}", func(w http.ResponseWriter, r *http.Request) {
		if profile := pprof.Lookup(r.PathValue("name")); profile != nil {
			_ = profile.WriteTo(w, number(r, "debug"))
		} else if r.PathValue("name") != "profile" || pprof.StartCPUProfile(w) != nil {
			http.NotFound(w, r)
		} else {
			time.Sleep(time.Duration(min(cmp.Or(number(r, "seconds"), 30), 300)) * time.Second)
			pprof.StopCPUProfile()
		}
	})
	s := &Server{port: listener.Addr().(*net.TCPAddr).Port, URL: fmt.Sprintf("http://%s/?token=%s", listener.Addr(), token)}
	s.server = &http.Server{ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if given := cmp.Or(r.URL.Query().Get("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")); subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 0 {
			http.Error(w, "this needs the token in the address that mrlaunch printed", http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})}
	go func() { _ = s.server.Serve(listener) }() // until Close
	return s, nil
}

// Directions tells a user how to get there.
func (s *Server) Directions() string {
	host, _ := os.Hostname() // the user knows it
	return fmt.Sprintf("status page: %s\n  from another machine, first: ssh -L %d:127.0.0.1:%[2]d %s", s.URL, s.port, host)
}

// Close stops the server.
func (s *Server) Close() { _ = s.server.Close() }
