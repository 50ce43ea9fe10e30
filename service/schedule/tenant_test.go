package schedule

import "testing"

func TestMayMail(t *testing.T) {
	tenant := Tenant{MailDomains: []string{"mail.example"}}
	for address, want := range map[string]bool{
		"team@mail.example": true, "team@MAIL.Example": true, "team@maİl.example": false, "team@other.mail.example": false,
	} {
		if got := tenant.MayMail(address); got != want {
			t.Errorf("%s: got %v, want %v", address, got, want)
		}
	}
}
