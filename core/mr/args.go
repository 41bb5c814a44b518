package mr

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/ringmr/ringmr/core/task"
)

// ArgType is the types that an argument can have.
type ArgType interface {
	string | bool | int | int64 | float64 | time.Duration
}

// Arg returns the argument of this name in the job's [args] table or, if there
// is none, otherwise. A driver reads all its arguments before it first collects
// anything, so that a misspelt one is refused before the job starts.
func Arg[T ArgType](p *Plan, name string, otherwise T) T {
	text, given := p.settings.Args[name]
	if _, known := p.args[name]; p.started && !known {
		p.fail(fmt.Errorf("the driver must read the argument %q before it first collects", name))
	} else if !known && given {
		p.args[name] = text
	} else if !known {
		p.args[name] = fmt.Sprint(otherwise)
	}
	if !given {
		return otherwise
	}
	var value T
	var err error
	var want string
	switch v := any(&value).(type) {
	case *string:
		*v = text
	case *bool:
		want = "true or false"
		*v, err = strconv.ParseBool(text)
	case *int:
		want = "a whole number"
		*v, err = strconv.Atoi(text)
	case *int64:
		want = "a whole number"
		*v, err = strconv.ParseInt(text, 10, 64)
	case *float64:
		want = "a number"
		*v, err = strconv.ParseFloat(text, 64)
	case *time.Duration:
		want = `a time such as "90s"`
		*v, err = time.ParseDuration(text)
	}
	if err != nil {
		p.fail(BadArg(name, fmt.Sprintf("%q is not %s", text, want)))
		return otherwise
	}
	return value
}

// BadArg returns the error with which a driver refuses an argument's value. The
// user sees it with the file and the key.
func BadArg(name, problem string) error { return &task.KeyError{Key: "args." + name, Problem: problem} }

func (p *Plan) refuseUnknownArgs() {
	for _, name := range slices.Sorted(maps.Keys(p.settings.Args)) {
		if _, known := p.args[name]; !known {
			p.fail(&task.KeyError{Key: "args." + name, Problem: "the job has no such argument", Given: name, Choices: slices.Sorted(maps.Keys(p.args))})
		}
	}
}

// refuseUnreadInputs only warns once stages have run, so as not to waste them.
func (p *Plan) refuseUnreadInputs() {
	for _, name := range p.settings.Inputs {
		unread := &task.KeyError{Key: "inputs." + name, Problem: "the job does not read this input"}
		switch {
		case name == "" || slices.Contains(p.inputs, name):
		case p.started:
			p.Logf("%v", unread)
		default:
			p.fail(unread)
		}
	}
}
