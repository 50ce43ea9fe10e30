//go:build cgo && unix

package child

/*
void duckdb_bind_set_error(void *info, const char *message);

void qsched_refuse(void *info) { duckdb_bind_set_error(info, "this function is not available in qsched"); }
*/
import "C"

import (
	"fmt"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// disabledFunctions, listed with their parameters, run SQL on a connection of their own, outside the
// read-only transaction, or leave state for later statements. No setting turns them off.
var disabledFunctions = map[string][]capi.Type{
	"json_execute_serialized_sql":     {capi.TypeVarchar},
	"register_external_resource_type": {capi.TypeVarchar},
}

// disableFunctions gives each of them a twin that refuses to bind.
func disableFunctions(conn capi.Connection) error {
	for name, parameters := range disabledFunctions {
		function := capi.CreateTableFunction()
		capi.TableFunctionSetName(function, name)
		for _, parameter := range parameters {
			logical := capi.CreateLogicalType(parameter)
			capi.TableFunctionAddParameter(function, logical)
			capi.DestroyLogicalType(&logical)
		}
		capi.TableFunctionSetBind(function, C.qsched_refuse)
		capi.TableFunctionSetInit(function, C.qsched_refuse)
		capi.TableFunctionSetFunction(function, C.qsched_refuse)
		state := capi.RegisterTableFunction(conn, function)
		capi.DestroyTableFunction(&function)
		if state == capi.StateError {
			return fmt.Errorf("could not disable %s", name)
		}
	}
	return nil
}
