package bench

import (
	"net/http"
	"path/filepath"

	"qsched/cmd/qsched/e2e"
)

// tryBackup puts an embedded node in the usual one's place, and backs it up as it runs. It holds 25 rows of results for each schedule.
func tryBackup(t *trial) {
	t.node.Stop()
	defer t.node.Start()
	t.rig = startRig(t.b, "", t.database.url)
	defer t.node.Stop()
	t.caller = t.tenants[0]
	t.populate()
	rows := 25 * t.size
	report := t.report(rows, usualColumns, nil)
	t.running(report)[rest]()

	archive := filepath.Join(t.b.TempDir(), "backup.tar.zst")
	t.timeAsIs("Back up an embedded node", attempt{says: "Wrote", ways: ways{cli: t.qsched("backup", archive, "--data-dir", t.node.Settings["DATA_DIR"])}})
	t.time("Restore it", func() attempt {
		folder := t.b.TempDir()
		return attempt{ways: ways{cli: t.qsched("restore", archive, "--data-dir", folder)}, proof: func(string) bool {
			node := e2e.Start(t.b, t.node.Settings.With(e2e.Settings{"DATA_DIR": folder, "PROFILE_LISTEN": ""}))
			defer node.Stop()
			result, _, err := caller{url: node.URL, header: t.header}.fetch(http.MethodGet, report.path+"/result", nil)
			return t.hasRows("JSON", rows)(t.must(result, err))
		}}
	})
}
