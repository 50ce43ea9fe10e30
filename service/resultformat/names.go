package resultformat

import (
	"cmp"
	"strconv"
	"strings"

	"qsched/service/schedule"
)

// uniqueNames gives a suffix to each repeated or empty name: id, id, id_2 become id, id_3, id_2.
// It ignores letter case, as many readers do.
func uniqueNames(columns []schedule.Column) []string {
	taken := map[string]bool{"": true}
	names := make([]string, len(columns))
	for i, column := range columns {
		if folded := strings.ToLower(column.Name); !taken[folded] {
			taken[folded], names[i] = true, column.Name
		}
	}
	lastSuffix := map[string]int{}
	for i, column := range columns {
		base := cmp.Or(column.Name, "column")
		for name := base; names[i] == ""; {
			if folded := strings.ToLower(name); !taken[folded] {
				taken[folded], names[i] = true, name
				break
			}
			lastSuffix[base] = max(lastSuffix[base], 1) + 1
			name = base + "_" + strconv.Itoa(lastSuffix[base])
		}
	}
	return names
}
