package runs

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

// The queries are those of the TPC-H benchmark, by the Transaction Processing Performance Council,
// as DuckDB's tpch extension ships them. This is a test of results, not a run of the benchmark.
func TestTPCHQueries(t *testing.T) {
	t.Parallel()
	s := start(t, withTrino(t, embedded(t)))
	queries := gjson.Parse(s.rows(e2e.Object{"engineType": "DUCKDB", "queryText": "SELECT query FROM tpch_queries() ORDER BY query_nr"})).Get("#.0").Array()
	e2e.Equal(t, "queries", len(queries), 22)
	tables := specifiedTables(t)
	for i, query := range queries {
		t.Run(fmt.Sprint("Q", i+1), func(t *testing.T) {
			s, text := s.in(t), tables+forTrino.Replace(query.String())
			execution := s.Trigger(s.Create(statement(text)))
			want := askTrino(t, "UTC", strings.TrimRight(text, ";\n"))
			s.Await(execution, schedule.Success)
			got := spellings(s.Get(execution + "/result").Get("rows"))
			// Rows that tie in an ORDER BY may come in any order.
			slices.Sort(got)
			slices.Sort(want)
			e2e.Equal(t, "rows", got, want)
			if len(want) == 0 || want[0] == "[null]" {
				t.Errorf("the query finds nothing, so it shows nothing: %s", want)
			}
		})
	}
}

var forTrino = strings.NewReplacer(
	// Q15 has a WITH of its own, and groups by an alias.
	"WITH revenue AS", ", revenue AS",
	"GROUP BY\n        supplier_no", "GROUP BY l_suppkey",
	// No part in the tiny data set has Q17's usual brand and container together.
	"p_brand = 'Brand#23'\n    AND p_container = 'MED BOX'", "p_brand = 'Brand#23' AND p_container LIKE 'MED %'",
)

// specifiedTables returns a WITH clause that gives tpch.tiny the specification's column names, and decimals
// in place of Trino's doubles. Sums then do not depend on the order of addition, so rows can be compared exactly.
func specifiedTables(t *testing.T) string {
	var tables []string
	for _, row := range askTrino(t, "UTC", `
		SELECT format('%s AS (SELECT %s FROM tpch.tiny.%1$s)', table_name, listagg(format('%s AS %s_%s',
			if(data_type = 'double', format('CAST(%s AS decimal(12, 2))', column_name), column_name),
			if(table_name = 'partsupp', 'ps', substr(table_name, 1, 1)), column_name), ', ') WITHIN GROUP (ORDER BY ordinal_position))
		FROM tpch.information_schema.columns WHERE table_schema = 'tiny' GROUP BY table_name`) {
		tables = append(tables, gjson.Get(row, "0").String())
	}
	return "WITH " + strings.Join(tables, ",\n") + "\n"
}
