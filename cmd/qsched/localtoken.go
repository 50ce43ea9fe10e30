package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"qsched/service/auth"
	"qsched/service/schedule"
)

// localToken signs for the local user with an embedded node's key, which whoever can read it could do with `qsched token`.
// It never makes a key. The token lasts only a minute, and is no operator's, in case some other program has the port.
func localToken(tenant string) (string, error) {
	s, identity := &settings{}, pflag.NewFlagSet("settings", pflag.ContinueOnError)
	s.registerIdentity(identity)
	if err := readEnvironment(identity); err != nil {
		return "", err
	}
	if s.isCluster() || s.auth.JWKSURL != "" || s.jwtSecret == "" && !s.dataHolds(jwtSecretFile) {
		return "", fmt.Errorf("QSCHED_TOKEN is not set, and no embedded server keeps its key in %s; "+
			"set QSCHED_TOKEN, or QSCHED_DATA_DIR to the data folder of `qsched demo` or `qsched serve`", s.dataDir)
	}
	if err := s.loadJWTSecret(); err != nil {
		return "", err
	}
	caller := localCaller
	caller.Tenant, caller.Role = cmp.Or(schedule.TenantID(tenant), caller.Tenant), schedule.Admin
	return auth.Issue(s.auth, caller, time.Minute)
}
