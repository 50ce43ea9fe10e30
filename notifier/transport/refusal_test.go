package transport

import (
	"net/textproto"
	"testing"
)

func TestOnlyRefusalsForSizeAreTakenAsSuch(t *testing.T) {
	for reply, want := range map[textproto.Error]bool{
		{Code: 552, Msg: "5.3.4 too big"}: true, {Code: 554, Msg: "5.2.3 too long"}: true, {Code: 552, Msg: "too much mail data"}: true,
		{Code: 552, Msg: "5.2.2 mailbox full"}: false, {Code: 552, Msg: "5.7.0 blocked"}: false, {Code: 554, Msg: "no"}: false,
	} {
		if got := letterError("the message", &reply).TooLarge; got != want {
			t.Errorf("%v: TooLarge is %v", reply, got)
		}
	}
}
