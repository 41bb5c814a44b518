package command

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/proc"
)

// environment has the worker's variables, then Hadoop's and ringmr's, then the job's.
func (r *run) environment() []string {
	need, kind := r.settings.MapNeed, "m"
	if r.role == reducer {
		need, kind = r.settings.ReduceNeed, "r"
	}
	cpus, index, out := max(need.CPUs, 1), r.task.Index(), filepath.Join(r.dir, outputDir)
	values := map[string]string{"OMP_NUM_THREADS": strconv.Itoa(cpus)}
	inherit := func(entries []string) {
		for _, entry := range entries {
			name, value, _ := strings.Cut(entry, "=")
			values[name] = value
		}
	}
	set := func(value any, names ...string) {
		for _, name := range names {
			values[name] = fmt.Sprint(value)
		}
	}
	inherit(os.Environ())
	job := r.settings.Run + "_0001"
	id := fmt.Sprintf("%s_%s_%06d", job, kind, index)
	set("job_"+job, "mapreduce_job_id", "mapred_job_id")
	set("task_"+id, "mapreduce_task_id", "mapred_tip_id")
	set(fmt.Sprint("attempt_", id, "_", r.thread.Attempt.Number), "mapreduce_task_attempt_id", "mapred_task_id")
	set(kind == "m", "mapreduce_task_ismap", "mapred_task_is_map")
	set(index, "mapreduce_task_partition", "mapred_task_partition", "RINGMR_TASK")
	set(r.parts(), "mapreduce_job_reduces", "mapred_reduce_tasks")
	set("file:"+out, "mapreduce_task_output_dir", "mapred_work_output_dir")
	set(r.host.dir, "mapreduce_job_local_dir", "job_local_dir")
	set(out, proc.OutputVariable)
	if r.separator != 0 {
		set(string(r.separator), "RINGMR_COLUMN_SEPARATOR")
	}
	set(cpus, "RINGMR_CPUS")
	set(r.settings.Dir, "RINGMR_JOB_DIR")
	set(filepath.Join(r.dir, workDir), "PWD")
	set(filepath.Join(r.dir, tempDir), "TMPDIR")
	pieces := r.thread.Attempt.Task.Pieces
	if first, last := pieces[0].Span, pieces[len(pieces)-1].Span; first.File.Path != "" && !slices.ContainsFunc(pieces, func(p plan.Piece) bool { return p.Span.File != first.File }) {
		set("file:"+first.File.Path, "mapreduce_map_input_file", "map_input_file")
		set(first.Start, "mapreduce_map_input_start", "map_input_start")
		set(last.End-first.Start, "mapreduce_map_input_length", "map_input_length")
		set(first.File.Path, "RINGMR_INPUT_FILE")
	}
	inherit(r.Env)
	entries := make([]string, 0, len(values))
	for name, value := range values {
		entries = append(entries, name+"="+value)
	}
	return entries
}
