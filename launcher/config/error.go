// Package config reads cluster.toml and job.toml.
package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Error blames a key for something that is wrong before a job starts.
type Error struct {
	// Source is the file that set the key, or "--set".
	Source       string
	Key, Problem string
}

func (e *Error) Error() string {
	if e.Key == "" {
		return e.Source + ": " + e.Problem
	}
	return e.Source + ": " + e.Key + ": " + e.Problem
}

// Suggest completes a problem with the choice that is nearest to what was given.
func Suggest(problem, given string, choices []string) string {
	const fewEnoughToList = 10
	if len(choices) == 0 {
		return problem
	}
	given = strings.ToLower(given[:min(len(given), 256)])
	distance := func(choice string) int { return levenshtein.ComputeDistance(given, strings.ToLower(choice)) }
	nearest := slices.MinFunc(choices, func(a, b string) int { return distance(a) - distance(b) })
	switch {
	case distance(nearest) <= max(len(nearest)/3, 2):
		return fmt.Sprintf("%s; did you mean %q?", problem, nearest)
	case len(choices) <= fewEnoughToList:
		return fmt.Sprintf("%s; the choices are %s", problem, strings.Join(choices, ", "))
	}
	return fmt.Sprintf("%s; the nearest is %q", problem, nearest)
}
