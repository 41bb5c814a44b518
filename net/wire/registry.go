package wire

import (
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"reflect"
	"sync"
)

// Message is any of the types in registry.
type Message interface{ message() }

type heartbeat struct{ Alive bool }

var registry = []Message{
	Configure{}, Survey{}, Program{}, Start{}, Allot{}, Stop{}, Relay{}, Spawn{}, Ticket{},
	Join{}, Registered{}, Surveyed{}, Refused{}, Exited{}, Printed{}, Spawned{}, Warned{}, Open{},
	Want{}, Yield{}, Close{}, Progress{}, Ended{}, Welcome{}, Granted{}, Surveys{}, HostLost{},
	Assign{}, Seal{}, Tally{}, Protect{}, Restore{}, Abort{}, Resize{}, Shrink{}, Cuts{}, Hold{},
	Drop{}, Collected{}, Ready{}, Unheard{}, Sampled{}, Done{}, Synced{}, Sealed{}, Protected{},
	Failed{}, Logged{}, Report{}, FellBack{}, heartbeat{},
}

func init() {
	for _, m := range registry {
		gob.Register(m)
	}
}

// revision goes up when messages change their meaning and not their form.
const revision = 1

// Version differs between two programs unless they can work in one cluster.
var Version = sync.OnceValue(func() string {
	form := sha256.New()
	seen := map[reflect.Type]bool{}
	var describe func(reflect.Type)
	describe = func(t reflect.Type) {
		if _, _ = fmt.Fprint(form, t.Kind(), ";"); seen[t] { // a hash takes all
			return
		}
		switch seen[t] = true; t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			describe(t.Elem())
		case reflect.Struct:
			for field := range t.Fields() {
				if field.IsExported() {
					_, _ = fmt.Fprint(form, field.Name, ":")
					describe(field.Type)
				}
			}
		}
	}
	for _, m := range registry {
		describe(reflect.TypeOf(m))
	}
	return fmt.Sprintf("%d-%x", revision, form.Sum(nil)[:4])
})

func (Configure) message()  {}
func (Survey) message()     {}
func (Program) message()    {}
func (Start) message()      {}
func (Allot) message()      {}
func (Stop) message()       {}
func (Relay) message()      {}
func (Spawn) message()      {}
func (Ticket) message()     {}
func (Join) message()       {}
func (Registered) message() {}
func (Surveyed) message()   {}
func (Refused) message()    {}
func (Exited) message()     {}
func (Printed) message()    {}
func (Spawned) message()    {}
func (Warned) message()     {}
func (Open) message()       {}
func (Want) message()       {}
func (Yield) message()      {}
func (Close) message()      {}
func (Progress) message()   {}
func (Ended) message()      {}
func (Welcome) message()    {}
func (Granted) message()    {}
func (Surveys) message()    {}
func (HostLost) message()   {}
func (Assign) message()     {}
func (Seal) message()       {}
func (Protect) message()    {}
func (Restore) message()    {}
func (Abort) message()      {}
func (Resize) message()     {}
func (Shrink) message()     {}
func (Cuts) message()       {}
func (Hold) message()       {}
func (Drop) message()       {}
func (Collected) message()  {}
func (Ready) message()      {}
func (Unheard) message()    {}
func (Sampled) message()    {}
func (Done) message()       {}
func (Synced) message()     {}
func (Sealed) message()     {}
func (Protected) message()  {}
func (Failed) message()     {}
func (Logged) message()     {}
func (Report) message()     {}
func (FellBack) message()   {}
func (heartbeat) message()  {}
func (Tally) message()      {}
