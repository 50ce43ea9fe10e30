package sqltext

// queryVerbs start a query in any dialect, and duckDBVerbs in that one too.
var (
	queryVerbs  = []string{"SELECT", "VALUES", "TABLE"}
	duckDBVerbs = []string{"FROM", "PIVOT", "UNPIVOT", "PIVOT_WIDER", "PIVOT_LONGER", "SUMMARIZE"}
)

func (c *code) writes() bool {
	if c.verbInDoubt {
		return true
	}
	start := 0
	if c.is(0, "EXPLAIN") || c.dialect == MySQL && c.is(0, "DESCRIBE", "DESC") {
		var runs bool
		if start, runs = c.explained(); !runs {
			return false
		}
	}
	if c.is(start, "SHOW", "DESCRIBE", "DESC") {
		return false
	}
	return !c.isQuery(start) || c.hasWritingClause()
}

// explained returns where an EXPLAIN's statement starts, and whether ANALYZE makes it run.
func (c *code) explained() (start int, runs bool) {
	start = 1
	if c.is(1, "(") && !c.isQuery(1) {
		start = c.after(1)
		for i := 2; i < start; i++ {
			runs = runs || c.is(i, "ANALYZE", "ANALYSE", `"analyze"`)
		}
	}
	for {
		switch {
		case c.is(start, "ANALYZE", "ANALYSE"):
			start, runs = start+1, true
		case c.is(start, "VERBOSE"):
			start++
		case c.is(start, "FORMAT") && c.is(start+1, "="):
			start += 3
		default:
			return start, runs
		}
	}
}

// isQuery looks only at the places where a statement's verb can stand, so names cannot mislead it.
func (c *code) isQuery(i int) bool {
	for c.is(i, "(") {
		i++
	}
	switch {
	case c.opensTrinoPreamble(i):
		return true
	case c.is(i, "WITH"):
		return c.isQueryAfterWith(i + 1)
	}
	return c.is(i, queryVerbs...) || c.dialect == DuckDB && c.is(i, duckDBVerbs...)
}

// isQueryAfterWith checks the body of each common table expression, then the statement that they serve.
func (c *code) isQueryAfterWith(i int) bool {
	for {
		body := c.find(c.find(i, "AS", ")"), "(", ")")
		if !c.is(body, "(") || !c.isQuery(body) {
			return false
		}
		i = c.after(body)
		if c.is(i, "SEARCH") {
			i = c.find(i, "SET", ")") + 2
		}
		if c.is(i, "CYCLE") {
			i = c.afterCycleClause(i)
		}
		if !c.is(i, ",") {
			return c.isQuery(i)
		}
	}
}

func (c *code) afterCycleClause(i int) int {
	if c.dialect == MySQL {
		return c.find(i, "RESTRICT", ")") + 1
	}
	return c.find(i, "USING", ")") + 2
}

// hasWritingClause finds what makes a query store its rows, lock them, or advance a sequence.
func (c *code) hasWritingClause() bool {
	if c.dialect == Trino {
		return false
	}
	// In substring(name FROM 1 FOR share), share is a column.
	lengthClauses := map[int]bool{}
	for i := range c.tokens {
		switch {
		case c.is(i, "SUBSTRING", "OVERLAY") && c.is(i+1, "("):
			lengthClauses[c.find(i+2, "FOR", ")")] = true
		case c.is(i, "NEXTVAL", "SETVAL") && c.is(i+1, "("):
			return true
		case c.dialect == DuckDB: // INTO and FOR belong to its pivots
		case c.isKeyword(i, "INTO"), c.locksRows(i) && !lengthClauses[i], c.is(i, "NEXT") && c.is(i+1, "VALUE") && c.is(i+2, "FOR"):
			return true
		}
	}
	return false
}

func (c *code) locksRows(i int) bool {
	return c.isKeyword(i, "FOR") &&
		(c.is(i+1, "UPDATE", "SHARE") || c.is(i+1, "NO") && c.is(i+2, "KEY") || c.is(i+1, "KEY") && c.is(i+2, "SHARE"))
}
