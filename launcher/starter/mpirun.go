package starter

import (
	"strconv"
	"strings"
)

// MPIRun starts daemons through Open MPI.
type MPIRun struct{}

// Commands implements Starter.
func (MPIRun) Commands(hosts, daemon []string) []Command {
	return []Command{{
		Hosts:     hosts,
		Arguments: append([]string{"mpirun", "-n", strconv.Itoa(len(hosts)), "--host", strings.Join(hosts, ","), "--map-by", "ppr:1:node", "--bind-to", "none"}, daemon...),
		// Otherwise one daemon that fails ends all.
		Set: []string{"OMPI_MCA_orte_enable_recovery=1", "OMPI_MCA_orte_abort_on_non_zero_status=0", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"},
	}}
}
