package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"qsched/service/input"
)

func variableOf(flag string) string {
	return "QSCHED_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// readEnvironment sets each flag that was not given from its variable, and reports every bad one at once.
func readEnvironment(f *pflag.FlagSet) (err error) {
	f.VisitAll(func(flag *pflag.Flag) {
		if value := settingIn(variableOf(flag.Name)); value != "" && !flag.Changed {
			err = errors.Join(err, blame(variableOf(flag.Name), flag.Value.Set(value)))
		}
	})
	return err
}

// warnOfUnknownVariables points out a misspelt setting. It cannot refuse one, as orchestrators make names such as QSCHED_PORT.
func warnOfUnknownVariables(f *pflag.FlagSet, logger *slog.Logger) {
	known := []string{"QSCHED_URL", "QSCHED_TOKEN", "QSCHED_TENANT"}
	f.VisitAll(func(flag *pflag.Flag) { known = append(known, variableOf(flag.Name)) })
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(strings.ToUpper(name), "QSCHED_") && !slices.Contains(known, name) {
			logger.Warn(name + " is not a setting" + input.DidYouMean(name, known))
		}
	}
}

// blame names the setting that an error is about, unless the error already does.
func blame(variable string, err error) error {
	if err == nil || strings.Contains(err.Error(), variable) {
		return err
	}
	return fmt.Errorf("%s: %w", variable, err)
}
