package sqldb

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

const (
	// firstUserOID is where the objects begin that DDL can change.
	firstUserOID = 16384
	noModifier   = -1
	maxTypeDepth = 32
)

// pgTypeID is a type with its modifier, such as a numeric's precision and scale.
type pgTypeID struct {
	oid      uint32
	modifier int32
}

func typeIDOf(field pgproto3.FieldDescription) pgTypeID {
	return pgTypeID{oid: field.DataTypeOID, modifier: field.TypeModifier}
}

func (id pgTypeID) builtIn() bool { return id.oid < firstUserOID }

// pgType is how to name a type, and to write its values.
type pgType struct {
	name   string
	encode encoder
}

// scalarEncoders holds the types whose values are not JSON strings of the server's text.
var scalarEncoders = map[uint32]encoder{
	pgtype.BoolOID:   appendBoolean,
	pgtype.ByteaOID:  appendBytea,
	pgtype.Float4OID: appendNumber,
	pgtype.Float8OID: appendNumber,
	pgtype.Int2OID:   appendNumber,
	pgtype.Int4OID:   appendNumber,
	pgtype.Int8OID:   appendNumber,
	pgtype.JSONBOID:  appendJSON,
	pgtype.JSONOID:   appendJSON,
	pgtype.OIDOID:    appendNumber,
	pgtype.RecordOID: appendRecord,
}

// catalogType is the answer to catalogQuery.
type catalogType struct {
	Name      string
	Base      uint32 // of a domain
	Element   uint32 // of an array
	Delimiter string
	Fields    []struct {
		Name string
		Type uint32
	}
}

const catalogQuery = `
	SELECT json_build_object(
		'name', format_type(t.oid, $2),
		'base', t.typbasetype::int8,
		'element', CASE WHEN t.typinput = 'array_in'::regproc THEN t.typelem::int8 END,
		'delimiter', t.typdelim,
		'fields', (SELECT json_agg(json_build_object('name', attname, 'type', atttypid::int8) ORDER BY attnum)
			FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped))
	FROM pg_catalog.pg_type t WHERE t.oid = $1`

func (r *pgRun) knownType(id pgTypeID) (pgType, bool) {
	if found, ok := r.describedTypes[id]; ok {
		return found, true
	}
	return r.engine.builtInTypes.Peek(id)
}

// lookUpType asks the catalog each time about a type that users can alter, and once about the rest.
func (r *pgRun) lookUpType(id pgTypeID, depth int) (pgType, error) {
	if found, ok := r.knownType(id); ok {
		r.describedTypes[id] = found
		return found, nil
	}
	if depth > maxTypeDepth {
		return pgType{}, errors.New("a column's type is nested too deeply")
	}
	answer, err := r.conn.value(&r.watch, catalogQuery, strconv.FormatUint(uint64(id.oid), 10), strconv.Itoa(int(id.modifier)))
	if err != nil {
		return pgType{}, err
	}
	var entry catalogType
	if err := json.Unmarshal(answer, &entry); err != nil {
		return pgType{}, fmt.Errorf("read the type %d: %w", id.oid, err)
	}
	found := pgType{name: entry.Name, encode: scalarEncoders[id.oid]}
	if found.encode == nil {
		if found.encode, err = r.encoderOf(entry, depth); err != nil {
			return pgType{}, err
		}
	}
	r.describedTypes[id] = found
	if id.builtIn() {
		r.engine.builtInTypes.Add(id, found)
	}
	return found, nil
}

func (r *pgRun) encoderOf(entry catalogType, depth int) (encoder, error) {
	part := func(oid uint32) (encoder, error) {
		found, err := r.lookUpType(pgTypeID{oid: oid, modifier: noModifier}, depth+1)
		return found.encode, err
	}
	switch {
	case entry.Base != 0:
		return part(entry.Base)
	case entry.Element != 0 && len(entry.Delimiter) == 1:
		element, err := part(entry.Element)
		return arrayEncoder(element, entry.Delimiter[0]), err
	case entry.Fields == nil:
		return appendString, nil
	}
	fields := make([]compositeField, len(entry.Fields))
	for i, field := range entry.Fields {
		encode, err := part(field.Type)
		if err != nil {
			return nil, err
		}
		fields[i] = compositeField{key: appendString(nil, []byte(field.Name)), encode: encode}
	}
	return compositeEncoder(fields), nil
}
