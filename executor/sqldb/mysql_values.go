package sqldb

import (
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"

	"qsched/service/schedule"
)

// mysqlMarker casts the types that the driver can send only as text.
func mysqlMarker(value schedule.Value) string {
	switch value.Type {
	case schedule.DecimalValue:
		whole, fraction, _ := strings.Cut(strings.TrimLeft(value.Text, "+-"), ".")
		return fmt.Sprintf("CAST(? AS DECIMAL(%d,%d))", max(1, len(whole)+len(fraction)), len(fraction))
	case schedule.DateValue:
		return "CAST(? AS DATE)"
	case schedule.TimestampValue:
		return "CAST(? AS DATETIME(6))"
	default:
		return "?"
	}
}

func mysqlArgument(value schedule.Value, zone *time.Location) (any, error) {
	if value.Null {
		return nil, nil
	}
	switch value.Type {
	case schedule.IntegerValue:
		return strconv.ParseInt(value.Text, 10, 64)
	case schedule.DoubleValue:
		return strconv.ParseFloat(value.Text, 64)
	case schedule.BooleanValue:
		return strconv.ParseBool(value.Text)
	case schedule.TimestampValue:
		instant, err := time.Parse(time.RFC3339Nano, value.Text)
		return instant.In(zone).Format("2006-01-02 15:04:05.000000"), err
	default:
		return value.Text, nil
	}
}

func mysqlColumn(columnType *sql.ColumnType) (schedule.Column, encoder) {
	name, unsigned := strings.CutPrefix(strings.ToLower(columnType.DatabaseTypeName()), "unsigned ")
	precision, scale, _ := columnType.DecimalSize()
	encode := appendString
	switch name {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "year", "float", "double":
		encode = appendNumber
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "bit", "geometry", "vector":
		encode = appendBase64
	case "json":
		encode = appendJSON
	case "decimal":
		name = fmt.Sprintf("decimal(%d,%d)", precision, scale)
	case "datetime", "timestamp", "time":
		if 1 <= scale && scale <= 6 {
			name = fmt.Sprintf("%s(%d)", name, scale)
		}
	}
	if unsigned {
		name += " unsigned"
	}
	return schedule.Column{Name: columnType.Name(), Type: name}, encode
}
