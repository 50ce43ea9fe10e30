//go:build cgo && (linux || darwin)

package rowjson

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// newVector works out a type's name and encoding, and destroys the type.
func newVector(logical capi.LogicalType, zone *time.Location) (*vector, error) {
	defer capi.DestroyLogicalType(&logical)
	v := &vector{id: capi.GetTypeId(logical)}
	var err error
	for _, childType := range childTypes(v.id, logical) {
		child, childErr := newVector(childType, zone)
		v.children, err = append(v.children, child), cmp.Or(err, childErr)
	}
	if err != nil {
		return nil, err
	}
	switch v.id {
	case capi.TypeList:
		v.asList()
	case capi.TypeArray:
		v.asArray(int(capi.ArrayTypeArraySize(logical)))
	case capi.TypeMap:
		v.asMap()
	case capi.TypeStruct:
		v.asStruct(fieldNames(logical))
	case capi.TypeUnion:
		v.asUnion(fieldNames(logical))
	case capi.TypeVariant:
		v.asVariant(zone)
	default:
		s, ok := scalarOf(v.id, logical, zone)
		if !ok {
			return nil, errors.New("a result cannot hold its type; cast it to VARCHAR")
		}
		v.typeName = s.name
		v.encode = func(dst []byte, row int) []byte { return s.write(dst, v.cell(row, s.width)) }
	}
	return v, nil
}

func childTypes(id capi.Type, logical capi.LogicalType) []capi.LogicalType {
	var types []capi.LogicalType
	switch id {
	case capi.TypeList, capi.TypeMap: // a map is a list of structs of key and value
		types = append(types, capi.ListTypeChildType(logical))
	case capi.TypeArray:
		types = append(types, capi.ArrayTypeChildType(logical))
	case capi.TypeStruct, capi.TypeUnion, capi.TypeVariant:
		for i := range capi.StructTypeChildCount(logical) {
			types = append(types, capi.StructTypeChildType(logical, i))
		}
	}
	return types
}

func fieldNames(logical capi.LogicalType) []string {
	names := make([]string, capi.StructTypeChildCount(logical))
	for i := range names {
		names[i] = capi.StructTypeChildName(logical, capi.IdxT(i))
	}
	return names
}

func (v *vector) asList() {
	v.typeName = v.children[0].typeName + "[]"
	v.encode = func(dst []byte, row int) []byte {
		first, count := v.span(row)
		return v.children[0].appendRange(dst, first, count)
	}
}

func (v *vector) asArray(size int) {
	v.typeName = fmt.Sprintf("%s[%d]", v.children[0].typeName, size)
	v.encode = func(dst []byte, row int) []byte { return v.children[0].appendRange(dst, row*size, size) }
}

func (v *vector) asMap() {
	keys, values := v.children[0].children[0], v.children[0].children[1]
	v.typeName = fmt.Sprintf("MAP(%s, %s)", keys.typeName, values.typeName)
	v.encode = func(dst []byte, row int) []byte {
		first, count := v.span(row)
		return appendEach(dst, "{}", count, func(dst []byte, i int) []byte {
			return values.append(keys.appendKey(dst, first+i), first+i)
		})
	}
}

func (v *vector) asStruct(names []string) {
	if len(names) > 0 && names[0] == "" {
		v.typeName = spell("TUPLE", names, v.children)
		v.encode = func(dst []byte, row int) []byte { return appendTuple(dst, v.children, row) }
		return
	}
	v.typeName = spell("STRUCT", names, v.children)
	keys := objectKeys(names)
	v.encode = func(dst []byte, row int) []byte {
		return appendEach(dst, "{}", len(keys), func(dst []byte, i int) []byte {
			return v.children[i].append(append(dst, keys[i]...), row)
		})
	}
}

// asUnion writes an object with one member. A union is a struct whose first field says which other one is set.
func (v *vector) asUnion(names []string) {
	tags, members, keys := v.children[0], v.children[1:], objectKeys(names[1:])
	v.typeName = spell("UNION", names[1:], members)
	v.encode = func(dst []byte, row int) []byte {
		tag := tags.cell(row, 1)[0]
		dst = append(append(dst, '{'), keys[tag]...)
		return append(members[tag].append(dst, row), '}')
	}
}

func objectKeys(names []string) [][]byte {
	keys := make([][]byte, len(names))
	for i, name := range names {
		keys[i] = append(appendText(nil, []byte(name)), ':')
	}
	return keys
}

var plainName = regexp.MustCompile(`^([A-Za-z_]\w*)?$`)

// spell names a type that has fields, such as STRUCT(id INTEGER, "unit price" DOUBLE).
func spell(kind string, names []string, fields []*vector) string {
	if len(fields) == 0 {
		return kind
	}
	parts := make([]string, len(fields))
	for i, name := range names {
		if !plainName.MatchString(name) {
			name = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
		parts[i] = strings.TrimSpace(name + " " + fields[i].typeName)
	}
	return kind + "(" + strings.Join(parts, ", ") + ")"
}
