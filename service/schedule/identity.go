package schedule

// TenantID is opaque text from a token. Never use it raw in a path or a key.
type TenantID string

// UserID is opaque text from a token, unique within a tenant.
type UserID string

// User is someone whose rights a query can run with.
type User struct {
	ID    UserID `json:"id"`
	Email string `json:"email,omitempty"`
	// Claims holds only the token claims that an engine's user name is built from.
	Claims map[string]string `json:"claims,omitempty"`
}

// Role is a level of permission. Each includes those below it.
type Role int

// The roles, weakest first.
const (
	NoRole Role = iota
	Viewer
	Editor
	Admin
	Operator
)

// RoleNames spells each role as tokens and settings do, indexed by Role.
var RoleNames = []string{"none", "viewer", "editor", "admin", "operator"}

func (r Role) String() string { return RoleNames[r] }

// Caller is the authenticated source of a request.
type Caller struct {
	Tenant TenantID
	User   User
	Role   Role
}

// Require refuses a caller below the given role.
func (c Caller) Require(role Role) error {
	if c.Role < role {
		return Errorf(Forbidden, "this needs the %s role, and your role is %s", role, c.Role)
	}
	return nil
}
