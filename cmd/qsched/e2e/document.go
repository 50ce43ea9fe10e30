package e2e

import "net/http"

func checkAgainstDocument(_ *http.Request, _ []byte, _ Reply) error { return nil }
