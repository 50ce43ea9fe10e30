package resultformat

import (
	"bytes"

	"github.com/parquet-go/parquet-go"
)

// parquetSchema returns the options that describe a file's columns.
func parquetSchema(names []string, columns []surveyedColumn) (options []parquet.WriterOption) {
	root := orderedGroup{Group: parquet.Group{}}
	for i, name := range names {
		node := columns[i].node
		if columns[i].long && node.Type().Kind() == parquet.ByteArray {
			node = parquet.Leaf(unboundedType{node.Type()})
			options = append(options, parquet.SkipPageBounds(name))
		}
		root.Group[name] = parquet.Optional(node)
		root.fields = append(root.fields, parquet.Group{name: root.Group[name]}.Fields()...)
	}
	return append(options, parquet.NewSchema("result", root))
}

// orderedGroup keeps its fields in the query's order, where parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// unboundedType is for long values, as parquet-go would hold each page's least and greatest whole
// until the file ends. Told to skip them, it indexes pages as if they held only the empty
// string, and a reader with a filter would pass over them. So this indexes the widest range.
type unboundedType struct{ parquet.Type }

func (t unboundedType) NewColumnIndexer(sizeLimit int) parquet.ColumnIndexer {
	return unboundedIndexer{t.Type.NewColumnIndexer(sizeLimit), bytes.Repeat([]byte{0xFF}, sizeLimit)}
}

type unboundedIndexer struct {
	parquet.ColumnIndexer
	greatest []byte
}

func (i unboundedIndexer) IndexPage(values, nulls int64, _, _ parquet.Value) {
	i.ColumnIndexer.IndexPage(values, nulls, parquet.ByteArrayValue(nil), parquet.ByteArrayValue(i.greatest))
}
