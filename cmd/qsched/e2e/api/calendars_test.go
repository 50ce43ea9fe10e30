package api

import "testing"

func calendars(t *testing.T, a *tenant) {
	created := a.Post("/v1/calendars", object{"name": "Jours fériés", "dates": []string{"2091/01/02", " 2091-01-01", "", "1 Jan 2091"}})
	expect(t, created, "dates", `["2091-01-01","2091-01-02"]`)
	scheduled := a.save(object{"cronExpression": "0 6 * * *", "startTime": "2091-01-01", "timezone": "Asia/Tokyo", "calendar": "Jours fériés"})
	expect(t, scheduled, "nextScheduledAt", "2091-01-02T21:00:00Z")

	patch(a.Client, location(created), object{"dates": []string{"2091-01-01"}}).Want(200)
	expect(t, a.Get(location(scheduled)), "nextScheduledAt", "2091-01-01T21:00:00Z")
	expect(t, patch(a.Client, location(scheduled), object{"calendar": nil}), "nextScheduledAt", "2090-12-31T21:00:00Z")
	blames(t, a.Post("/v1/calendars", object{"name": "../x", "dates": []string{"01/02/2031"}}), "name", "dates")
}

func calendarFiles(t *testing.T, a *tenant) {
	file := func(start, end string) string {
		return "\uFEFFBEGIN:VCALENDAR\r\nVERSION:2.0\r\nBEGIN:VEVENT\r\nUID:1\r\nDTSTART;VALUE=DATE:" + start +
			"\r\nDTEND;VALUE=DATE:" + end + "\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n"
	}
	upload := a.With("Content-Type", "text/calendar; charset=utf-8")
	created := upload.Post("/v1/calendars?name=holidays", file("20311225", "20311227"))
	expect(t, created, "dates", `["2031-12-25","2031-12-26"]`)
	path := location(created)
	expect(t, upload.Do("PUT", path, file("20320101", "20320102")), "dates", `["2032-01-01"]`)
	expect(t, upload.Do("PATCH", path, file("20320501", "20320502")), "dates", `["2032-01-01","2032-05-01"]`)
	expect(t, patch(a.Client, path, object{"ical": file("20320601", "20320602")}), "dates.#", "3")
	blames(t, upload.Do("PUT", path, "date\n2031-01-01"), "ical")
	blames(t, upload.Post("/v1/calendars", file("20311225", "20311227")), "name")
}

func calendarRights(t *testing.T, a *tenant) {
	path := location(a.Post("/v1/calendars", object{"name": "off", "dates": []string{"2091-01-01"}}))
	a.create(object{"calendar": "off"})
	patch(a.Client, path, object{"dates": []string{"2091-01-02"}}).Want(200)

	theirs := location(a.colleague.Post("/v1/schedules", a.draft(object{"calendar": "off"})))
	refused(t, patch(a.Client, path, object{"dates": []string{}}), 403, "runs as colleague")
	expect(t, patch(a.Client, path, object{"description": "days off"}), "dates", `["2091-01-02"]`)
	patch(a.admin, path, object{"dates": []string{"2091-01-03"}}).Want(200)
	a.colleague.Do("DELETE", theirs, nil).Want(204)
	patch(a.Client, path, object{"dates": []string{}}).Want(200)
}
