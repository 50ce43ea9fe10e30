package repository_test

import (
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"qsched/repository"
	"qsched/scripts/testenv"
)

func TestNodesMigrateTogetherThroughAPooler(t *testing.T) {
	t.Parallel()
	address := testenv.PgBouncer(t, testenv.Postgres(t), "default_pool_size=3", "server_round_robin=1").URL
	var nodes errgroup.Group
	for range 4 {
		nodes.Go(func() error {
			store, err := repository.OpenPostgres(t.Context(), address, 1)
			if err != nil {
				return err
			}
			defer store.Close()
			for i := 0; i < 10 && err == nil; i++ {
				_, err = store.AgreeSetting(t.Context(), "cluster", "main")
			}
			return err
		})
	}
	if err := nodes.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestSettingsThatAPoolerDropsAreRefused(t *testing.T) {
	t.Parallel()
	database := testenv.Postgres(t)
	for _, ignored := range []string{"extra_float_digits", "search_path,options"} {
		address := testenv.PgBouncer(t, database, "ignore_startup_parameters="+ignored).URL
		for _, option := range []string{"&search_path=jobs", "&options=-csearch_path%3Djobs"} {
			if _, err := repository.OpenPostgres(t.Context(), address+option, 1); err == nil || !strings.Contains(err.Error(), "ALTER ROLE") {
				t.Errorf("%s, with %s ignored: got %v", option, ignored, err)
			}
		}
	}
}

func TestPoolerInStatementModeIsRefused(t *testing.T) {
	t.Parallel()
	address := testenv.PgBouncer(t, testenv.Postgres(t), "pool_mode=statement").URL
	if _, err := repository.OpenPostgres(t.Context(), address, 1); err == nil || !strings.Contains(err.Error(), "pool_mode = transaction") {
		t.Errorf("got %v", err)
	}
}
