package ring

import (
	"context"
	"io"
	"strconv"
	"strings"
	"testing"
)

func TestReadsRoundTheRingAFewStepsAhead(t *testing.T) {
	opened := 0
	data := Fetch(t.Context(), 5, 8, func(source int) Request {
		if source == 1 {
			return Request{}
		}
		opened++
		return Request{Open: func(context.Context) (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(strconv.Itoa(source))), nil
		}}
	})
	defer data.Close()
	if opened != Ahead {
		t.Errorf("%d sources were asked before any was read", opened)
	}
	if got, err := io.ReadAll(data); string(got) != "5670234" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}
