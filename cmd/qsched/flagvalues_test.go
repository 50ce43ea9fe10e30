package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func settingsFrom(t *testing.T, variables map[string]string) (*settings, error) {
	for name, value := range variables {
		t.Setenv("QSCHED_"+name, value)
	}
	s, flags := &settings{}, pflag.NewFlagSet("settings", pflag.ContinueOnError)
	s.register(flags)
	return s, readEnvironment(flags)
}

func TestSettingsAsEnvFilesLeaveThem(t *testing.T) {
	s, err := settingsFrom(t, map[string]string{
		"DATA_DIR": "\"/var/lib/q sched\"\r", "SECRET_KEY": "'a key'\n", "WORKERS": " '8' ", "DUCKDB_MEMORY": "1.5\u00a0gib",
		"SHUTDOWN_GRACE": "1 Day", "LOG_LEVEL": "WARNING", "LOG_FORMAT": `"Text"`, "DEFAULT_ROLE": "Viewer",
		"ALLOW_NETWORKS": "\"10.0.0.0/8\",\t'192.168.0.1';\n fd00::/8", "GROUP_ROLES": `"Data, EMEA" = Admin; 'staff'=viewer`,
	})
	if err != nil {
		t.Fatal(err)
	}
	for want, got := range map[string]any{
		"/var/lib/q sched": s.dataDir, "'a key'": s.secretKey, "8": s.workers, "1610612736": s.duckDBMemory,
		"24h0m0s": s.grace, "WARN": s.logLevel, "text": s.logFormat, "viewer": s.auth.DefaultRole,
		"[10.0.0.0/8 192.168.0.1/32 fd00::/8]": s.allowNetworks, "map[Data, EMEA:admin staff:viewer]": s.auth.GroupRoles,
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestDoubtfulSettingsAreAllRefused(t *testing.T) {
	doubtful := map[string]string{"DUCKDB_MEMORY": "1,5GB", "MAX_SCHEDULES": "1.000", "LEASE": "15", "WORKERS": "8 # cores", "ALLOW_NETWORKS": "10.0.0.*"}
	_, err := settingsFrom(t, doubtful)
	for name, value := range doubtful {
		if want := fmt.Sprintf("QSCHED_%s: %q is not", name, value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
