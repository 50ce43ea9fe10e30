package calendarfile

import (
	"slices"
	"strings"
	"testing"

	"qsched/service/input/pasted"
)

func TestParseDateReadsEachSpelling(t *testing.T) {
	for _, text := range []string{
		"2027-03-01", "2027-3-1", "2027/03/01", "2027.03.01", "2027. 3. 1.", "20270301", "2027–03–01", "2027-Mar-01",
		"1 March 2027", "March 1, 2027", "1-Mar-2027", "01MAR2027", "mar. 1st, 2027", "1st of March 2027", "1\u00a0March\u00a02027",
		"Monday, March 1, 2027", "Mon, 01 Mar 2027 00:00:00 GMT", "March 1, 2027, 12:00 AM", "2027/3/1 0:00",
		"2027-03-01T00:00:00Z", "2027-03-01 00:00:00.000", "2027-03-01t00:00:00-05:00", "20270301T000000Z",
		"  2027-03-01\r\n", `"2027-03-01"`, "' 2027-03-01 '", "“2027-03-01”", "\uFEFF2027-03-01",
	} {
		if got, err := ParseDate(text); got != "2027-03-01" {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	if got, err := ParseDate("21 Sept 2027"); got != "2027-09-21" {
		t.Errorf("Sept: got %q, %v", got, err)
	}
}

func TestParseDateNamesTheCause(t *testing.T) {
	for cause, texts := range map[string][]string{
		"may come first; write it as 2027-03-01": {"01/02/2027", "1.2.2027", "27-03-01", "1/2/2027 0:00"},
		"has its year last":                      {"25/12/2026", "12/25/2026", "1.1.2027"},
		"does not exist":                         {"2027-02-29", "2027-13-01", "31 April 2027"},
		"has a time of day":                      {"2027-03-01 09:00", "2027-02-28T23:00:00Z", "1 Mar 2027 12:00 PM", "2027-03-01 12:00"},
		"is a Monday":                            {"Tuesday 1 March 2027"},
		"is not a date":                          {"tomorrow", "March 2027", "1 Mar 27", "46447", "0000-01-01", "2027-03-01,2027-03-02"},
		"is empty":                               {"", ` "" `},
		"is too long":                            {strings.Repeat("1", 1000)},
	} {
		for _, text := range texts {
			if got, err := ParseDate(text); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%.30q: got %q, %v; want %q", text, got, err, cause)
			}
		}
	}
}

func TestSplitDates(t *testing.T) {
	got := SplitDates("March 1, 2027\r\n\r\n2027-03-02, 2027-03-03;Thu, 4 Mar 2027\t2027-03-05\n")
	if want := []string{"March 1, 2027", "2027-03-02", "2027-03-03", "Thu, 4 Mar 2027", "2027-03-05"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// FuzzParseDate checks that a date is never made up: its year and its day are in the text, and it is read back as itself.
func FuzzParseDate(f *testing.F) {
	for _, seed := range []string{"Mon, 1st of March 2027 12:00 AM", "20270301T000000Z", "2027. 3. 1."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		date, err := ParseDate(text)
		if err != nil {
			return
		}
		plain := pasted.Plain(text)
		if again, _ := ParseDate(date); again != date || !strings.Contains(plain, date[:4]) || !strings.Contains(plain, strings.TrimPrefix(date[8:], "0")) {
			t.Fatalf("%q gave %s, which is read back as %q", text, date, again)
		}
	})
}
