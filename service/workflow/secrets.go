package workflow

import (
	"qsched/service/schedule"
	"qsched/service/secret"
)

// Secrets lists what is sealed in a stored workflow.
func Secrets(stored *schedule.Workflow) (secrets []secret.Sealed, err error) {
	definition, err := Load(stored.Document)
	for step := range definition.All() {
		for _, sealed := range step.SecretHeaders {
			secrets = append(secrets, secret.Sealed{Scope: secretScope(stored.Tenant, originOf(step.HTTP)), Text: string(sealed)})
		}
	}
	return secrets, err
}
