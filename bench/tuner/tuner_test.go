package tuner

import (
	"slices"
	"testing"
	"time"
)

func TestKeepsWhatGainsTwice(t *testing.T) {
	flukes := trials
	c := Cluster{Hosts: 2, Threads: 4, Note: t.Logf, Run: func(settings []string) (float64, error) {
		took := 1.0
		for setting, factor := range map[string]float64{"transport=tcp": 0.5, "tuning.fetches=8": 0.8, "tuning.radix_bits=9": 0.99, "tuning.spill_at=25": 2} {
			if slices.Contains(settings, setting) {
				took *= factor
			}
		}
		if slices.Contains(settings, "tuning.merge_fan_in=4") && flukes > 0 {
			flukes, took = flukes-1, took/2
		}
		return took, nil
	}}
	got, err := c.Tune(time.Hour)
	if err != nil || !slices.Equal(got[0].Keep, []string{"transport=tcp", "tuning.fetches=8"}) || got[0].After/got[0].Before != 0.4 || len(got[1].Keep)+len(got[2].Keep) > 0 {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, _ = c.Tune(-1); len(got[0].Untried) != 5 {
		t.Errorf("with no time, got %+v", got)
	}
}
