// Package openapi holds the reference of the REST API. Tests check real replies against it.
package openapi

import _ "embed"

// Document is openapi.yaml.
//
//go:embed openapi.yaml
var Document []byte
