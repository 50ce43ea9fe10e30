package runs

import (
	"bytes"
	"encoding/csv"
	"math/big"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"
	"github.com/xuri/excelize/v2"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

// readers turn a result of one row into its column names and its values, as text.
var readers = map[string]func(t *testing.T, file []byte) (names, values []string){
	"json": func(_ *testing.T, file []byte) (names, values []string) {
		for i, value := range gjson.GetBytes(file, "rows.0").Array() {
			names, values = append(names, gjson.GetBytes(file, "columns.#.name").Array()[i].Str), append(values, strings.Trim(value.Raw, `"`))
		}
		return names, values
	},
	"ndjson": func(_ *testing.T, file []byte) (names, values []string) {
		for name, value := range gjson.ParseBytes(file).ForEach {
			names, values = append(names, name.Str), append(values, strings.Trim(value.Raw, `"`))
		}
		return names, values
	},
	"csv": func(t *testing.T, file []byte) (names, values []string) {
		records, err := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(file, []byte("\uFEFF")))).ReadAll()
		must(t, err)
		return records[0], e2e.Only(t, "rows", records[1:])
	},
	"xlsx": func(t *testing.T, file []byte) (names, values []string) {
		book, err := excelize.OpenReader(bytes.NewReader(file))
		must(t, err)
		defer book.Close()
		records, err := book.GetRows(book.GetSheetName(0)) // as a spreadsheet shows them, so long numbers would be rounded
		must(t, err)
		return records[0], e2e.Only(t, "rows", records[1:])
	},
	"parquet": readParquet,
}

func readParquet(t *testing.T, file []byte) (names, values []string) {
	reader, rows := parquet.NewReader(bytes.NewReader(file)), make([]parquet.Row, 1)
	defer reader.Close()
	if n, err := reader.ReadRows(rows); n != 1 {
		t.Fatal(err)
	}
	for i, field := range reader.Schema().Fields() {
		value := rows[0][i].String()
		if decimal := regexp.MustCompile(`^DECIMAL\(\d+,(\d+)\)$`).FindStringSubmatch(field.Type().String()); decimal != nil {
			digits := new(big.Int).SetBytes(rows[0][i].ByteArray()).String()
			point := len(digits) - int(gjson.Parse(decimal[1]).Int())
			value = digits[:point] + "." + digits[point:]
		}
		names, values = append(names, field.Name()), append(values, value)
	}
	return names, values
}

// wantEverywhere checks a result of one row in each format, and in mail. It returns the column names of each format.
func (e engine) wantEverywhere(query string, want ...string) (execution string, names map[string][]string) {
	t := e.t
	execution, names = e.succeed(e.query(query, e2e.Object{"attachResult": "CSV"})), map[string][]string{}
	for format, read := range readers {
		var values []string
		names[format], values = read(t, e.Get(execution+"/result?format="+format).Body)
		e2e.Equal(t, format, values, want)
	}
	message := e2e.Only(t, "mails", e.mail.WaitFor(t, 1))
	e2e.Holds(t, "the mail's text", message.Text, want...)
	e2e.Holds(t, "the mail's HTML", message.HTML, want...)
	_, attached := readers["csv"](t, e2e.Only(t, "attachments", message.Attachments).Content)
	e2e.Equal(t, "the attachment", attached, want)
	return execution, names
}

func TestBigIntegers(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		execution, _ := e.wantEverywhere("SELECT 9223372036854775807, -9007199254740995", "9223372036854775807", "-9007199254740995")
		e2e.Equal(t, "they are JSON numbers", e.storedRows(execution), "[[9223372036854775807,-9007199254740995]]")
	})
}

func TestDecimals(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		const digits = "98765432109876543210.0123456780"
		literal := "DECIMAL '" + digits + "'"
		if e.kind != schedule.Trino {
			literal = "CAST('" + digits + "' AS DECIMAL(30, 10))"
		}
		execution, _ := e.wantEverywhere("SELECT "+literal+" AS amount", digits)
		e2e.Equal(t, "it is a JSON string", e.storedRows(execution), `[["`+digits+`"]]`)
	})
}

func TestSameNameTwice(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		_, names := e.wantEverywhere("SELECT 10 AS id, 20 AS id, 30 AS id_2", "10", "20", "30")
		kept, madeUp := []string{"id", "id", "id_2"}, []string{"id", "id_3", "id_2"}
		e2e.Equal(t, "names", names, map[string][]string{"json": kept, "csv": kept, "xlsx": kept, "ndjson": madeUp, "parquet": madeUp})
	})
}

func TestNoRowsAndNoColumns(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		table, attached := e.newTable("n INTEGER"), e2e.Object{"attachResult": "XLSX"}
		empty := e.succeed(e.query("SELECT n FROM "+table, attached))
		e2e.Equal(t, "an empty result", e.Get(empty+"/result").Text("[columns.#.name,rows,rowCount]"), `[["n"],[],0]`)
		e2e.Equal(t, "as CSV", string(e.Get(empty+"/result?format=csv&raw=true").Body), "n\r\n")

		for _, execution := range []string{empty, e.succeed(e.query("INSERT INTO "+table+" VALUES (1)", attached))} {
			for format := range readers {
				e.Get(execution + "/result?format=" + format)
			}
			e2e.Equal(t, "deliveries", e.delivered(execution).Text("items.#.status"), `["SENT"]`)
		}
	})
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	s, box := startWithMail(t, embedded(t))
	execution := s.succeed(e2e.Object{"queryText": "SELECT '=1+1' AS formula, -5 AS number, '<b>bold</b>' AS markup", "attachResult": "CSV"})
	const safe = "\uFEFFformula,number,markup\r\n'=1+1,-5,<b>bold</b>\r\n"
	e2e.Equal(t, "CSV", string(s.Get(execution+"/result?format=csv").Body), safe)
	e2e.Equal(t, "raw CSV", string(s.Get(execution+"/result?format=csv&raw=true").Body), "formula,number,markup\r\n=1+1,-5,<b>bold</b>\r\n")
	message := box.WaitFor(t, 1)[0]
	e2e.Equal(t, "the attachment", string(e2e.Only(t, "attachments", message.Attachments).Content), safe)
	e2e.Holds(t, "the mail's HTML", message.HTML, "&lt;b&gt;bold")
}

func TestGuessingIDs(t *testing.T) {
	t.Parallel()
	acme := start(t, embedded(t))
	path := acme.Create(e2e.Object{"notifyOnSuccess": true})
	execution := acme.run(path, schedule.Success)
	ids := map[string]string{
		"schedules": execution.Text("scheduleId"), "executions": execution.Text("id"),
		"deliveries": acme.delivered(pathOf(execution.Result)).Text("items.0.id"),
	}
	globex := acme.as("globex", "owner", schedule.Operator)
	for _, call := range []string{
		"GET /v1/executions/ID", "GET /v1/executions/ID?wait=1s", "GET /v1/executions/ID/result", "GET /v1/executions/ID/result?format=csv",
		"GET /v1/executions/ID/result?format=nonsense", "GET /v1/executions/ID/deliveries", "POST /v1/executions/ID/cancel",
		"POST /v1/executions/ID/retry", "POST /v1/deliveries/ID/resend", "GET /v1/schedules/ID/result", "GET /v1/schedules/ID/executions",
	} {
		method, route, _ := strings.Cut(call, " ")
		ask := func(id string) string {
			return strings.ReplaceAll(globex.Do(method, strings.Replace(route, "ID", id, 1), nil).Want(http.StatusNotFound).Raw, id, "ID")
		}
		e2e.Equal(t, call, ask(ids[strings.Split(route, "/")[2]]), ask(schedule.NewID().String()))
	}
	e2e.Equal(t, "executions listed", globex.Get("/v1/executions?scheduleId="+ids["schedules"]).Text("items.#"), "0")
}
