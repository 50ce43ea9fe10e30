package auth

import (
	"fmt"
	"slices"
	"strings"

	"qsched/service/schedule"
)

// ParseRole reads a role's name in any letter case.
func ParseRole(name string) (schedule.Role, error) {
	role, ok := roleNamed(strings.TrimSpace(name))
	if !ok {
		return schedule.NoRole, fmt.Errorf("%q is not a role; use one of %s", name, strings.Join(schedule.RoleNames, ", "))
	}
	return role, nil
}

func roleNamed(name string) (schedule.Role, bool) {
	index := slices.IndexFunc(schedule.RoleNames, func(known string) bool { return strings.EqualFold(known, name) })
	return schedule.Role(max(index, 0)), index >= 0
}

// role returns the highest role that a roles claim grants. Unknown entries grant nothing, not even
// the default: an issuer that says "read-only" or misspells "viewer" must not make an editor.
func (c Config) role(claim any) (schedule.Role, error) {
	entries, ok := c.roleEntries(claim)
	if !ok {
		return schedule.NoRole, refuse("the token's %q claim must be a string or an array of strings", c.RolesClaim)
	}
	if len(entries) == 0 {
		return c.DefaultRole, nil
	}
	highest := schedule.NoRole
	for _, entry := range entries {
		role, mapped := c.groupRole(entry)
		if !mapped {
			role, _ = roleNamed(entry)
		}
		highest = max(highest, role)
	}
	return highest, nil
}

// roleEntries never splits an array's entry or a mapped group's name, so "Billing Admin" there is not "admin".
func (c Config) roleEntries(claim any) (entries []string, ok bool) {
	switch claim := claim.(type) {
	case nil:
	case []any:
		for _, item := range claim {
			entry, ok := item.(string)
			if !ok {
				return nil, false
			}
			if entry = strings.TrimSpace(entry); entry != "" {
				entries = append(entries, entry)
			}
		}
	case string:
		if _, mapped := c.groupRole(claim); mapped {
			return []string{claim}, true
		}
		for part := range strings.SplitSeq(claim, ",") {
			part = strings.TrimSpace(part)
			if _, mapped := c.groupRole(part); mapped {
				entries = append(entries, part)
			} else {
				entries = append(entries, strings.Fields(part)...)
			}
		}
	default:
		return nil, false
	}
	return entries, true
}

func (c Config) groupRole(entry string) (highest schedule.Role, mapped bool) {
	for group, role := range c.GroupRoles {
		if strings.EqualFold(group, entry) {
			highest, mapped = max(highest, role), true
		}
	}
	return highest, mapped
}
