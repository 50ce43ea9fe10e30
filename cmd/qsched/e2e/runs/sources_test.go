package runs

import (
	"net/http"
	"net/url"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

func TestTenantsAddressIsGuardedAndOperatorsIsTrusted(t *testing.T) {
	t.Parallel()
	servers := map[schedule.EngineType]func(testing.TB) string{
		schedule.Postgres: testenv.Postgres, schedule.MySQL: testenv.MariaDB, schedule.Trino: testenv.Trino,
	}
	for kind, server := range servers {
		t.Run(string(kind), func(t *testing.T) {
			direct := mustParse(t, server(t))
			newAddress := func() string {
				address := *direct
				address.Host = testenv.Proxy(t, direct.Host).Addr
				return address.String()
			}
			s := start(t, e2e.Embedded(t).With(e2e.Settings{"ALLOW_NETWORKS": ""}))
			s.addSource("warehouse", kind, newAddress())
			path := s.Create(e2e.Object{"dataSource": "warehouse"})
			wantRefused := func() {
				t.Helper()
				e2e.Equal(t, "the test of the source", s.Post("/v1/data-sources/warehouse/test", nil).Text("[ok,error.code]"), `[false,"ADDRESS_NOT_ALLOWED"]`)
				execution := s.run(path, schedule.Failed)
				e2e.Equal(t, "the run", execution.Text("[error.code,attempts.#]"), `["ADDRESS_NOT_ALLOWED",1]`)
				e2e.Holds(t, "the error", execution.Text("error.message"), "QSCHED_ALLOW_NETWORKS")
			}
			wantRefused()

			// An operator who edits something else has not vouched for the address.
			operator := s.as("acme", "root", schedule.Operator)
			operator.edit("/v1/data-sources/warehouse", e2e.Object{"maxConcurrency": 3})
			wantRefused()

			operator.edit("/v1/data-sources/warehouse", e2e.Object{"url": newAddress()})
			s.run(path, schedule.Success)
			s.edit("/v1/data-sources/warehouse", e2e.Object{"maxConcurrency": 2})
			s.run(path, schedule.Success)

			// The trust is in the address, and does not pass to one that an admin puts in its place.
			s.edit("/v1/data-sources/warehouse", e2e.Object{"url": newAddress()})
			wantRefused()
		})
	}
}

func TestWebhookAddressIsGuarded(t *testing.T) {
	t.Parallel()
	s := start(t, embedded(t).With(e2e.Settings{"ALLOW_NETWORKS": ""}))
	hook := newReceiver(t)
	execution := s.succeed(e2e.Object{"notifyOnSuccess": true, "webhooks": []e2e.Object{{"url": hook.URL}, {"url": hook.URL + "/slack", "format": "SLACK"}}})

	deliveries := s.delivered(execution)
	e2e.Equal(t, "deliveries", deliveries.Text("items.#.[status,attempts]"), `[["FAILED",1],["FAILED",1]]`)
	e2e.Holds(t, "the error", deliveries.Text("items.0.lastError"), "QSCHED_ALLOW_NETWORKS")
	e2e.Equal(t, "requests that got through", len(hook.requests()), 0)
}

func TestSourceOutage(t *testing.T) {
	t.Parallel()
	warehouse := testenv.StartPostgres(t)
	s, box := startWithMail(t, cluster(t))
	s.addSource("warehouse", schedule.Postgres, warehouse.URL)
	var paths []string
	for range 4 {
		path := s.Create(e2e.Object{"dataSource": "warehouse", "intervalMs": 250, "maxRetries": 1, "retryDelaySeconds": 0, "notificationEmails": "ops@example.com; dba@example.com"})
		s.until(path+"/executions", "lastExecutionStatus", "SUCCESS")
		paths = append(paths, path)
	}
	byHand, paths := paths[0], paths[1:]

	for outage := 1; outage <= 2; outage++ {
		warehouse.Stop()
		for _, path := range paths {
			e2e.Holds(t, "the reason", s.until(path, "status", "DISABLED").Text("statusReason"), "warehouse")
		}
		s.until(byHand, "status", "DISABLED")
		s.Post(byHand+"/disable", e2e.Object{"reason": "no longer wanted"}).Want(http.StatusOK)

		warehouse.Start()
		for _, path := range paths {
			s.until(path, "status", "ACTIVE")
			s.until(path+"/executions", "[lastExecutionStatus,consecutiveFailures]", `["SUCCESS",0]`)
			s.allDelivered(path)
		}
		s.allDelivered(byHand)
		e2e.Equal(t, "the one disabled by hand", s.Get(byHand).Text("status"), "DISABLED")
		messages := box.Messages(t)
		for _, recipient := range []string{"ops@example.com", "dba@example.com"} {
			e2e.Equal(t, "notices to "+recipient, len(mailTo(messages, recipient, "source is down")), outage)
		}
		e2e.Equal(t, "mails in all", len(messages), 2*outage)
	}
}

func TestOutageOfTheSharedTrino(t *testing.T) {
	t.Parallel()
	trino := mustParse(t, testenv.Trino(t))
	relay := testenv.Proxy(t, trino.Host)
	trino.Host = relay.Addr
	relay.Refuse(true)
	acme, box := startWithMail(t, cluster(t).With(e2e.Settings{"TRINO_URL": trino.String()}))
	owners := map[string]site{"owner@example.com": acme, "analyst@example.com": acme.as("globex", "analyst", schedule.Editor)}
	paths := map[string]string{}
	for address, owner := range owners {
		paths[address] = owner.Create(e2e.Object{"intervalMs": 250, "maxRetries": 0})
	}
	for address, owner := range owners {
		owner.until(paths[address], "status", "DISABLED")
	}

	relay.Refuse(false)
	for address, owner := range owners {
		owner.until(paths[address]+"/executions", "lastExecutionStatus", "SUCCESS")
		owner.Post(paths[address]+"/pause", nil).Want(http.StatusOK)
		owner.allDelivered(paths[address])
		e2e.Holds(t, "the notice", e2e.Only(t, "mails to "+address, mailTo(box.Messages(t), address, "")).Subject, "source is down")
	}
}

func TestCredentialsAreNeverShownOrStoredPlain(t *testing.T) {
	t.Parallel()
	settings := embedded(t).With(e2e.Settings{"LOG_LEVEL": "debug"})
	s, box := startWithMail(t, settings)
	hook := newReceiver(t, http.StatusGone)
	secrets := []string{credential, e2e.Secret, s.Header.Get("Authorization")[len("Bearer "):]}
	var shown string
	try := func(name string, kind schedule.EngineType, address string, status schedule.ExecutionStatus) {
		s.addSource(name, kind, address)
		path := s.Create(e2e.Object{"dataSource": name, "maxRetries": 0, "webhooks": []e2e.Object{{"url": hook.URL + "/" + credential + "?key=" + credential}}})
		execution := s.run(path, status)
		shown += execution.Raw + s.delivered(pathOf(execution.Result)).Raw + s.Get(path).Raw + s.Get(path+"/revisions").Raw +
			s.Post("/v1/data-sources/"+name+"/test", nil).Raw
	}
	for kind, database := range databases {
		address := mustParse(t, database(t))
		password, _ := address.User.Password()
		secrets = append(secrets, password)
		try("right "+string(kind), kind, address.String(), schedule.Success)
		address.User = url.UserPassword(address.User.Username(), credential)
		try("wrong "+string(kind), kind, address.String(), schedule.Failed)
	}
	notTLS := hook.Listener.Addr().String()
	try("token", schedule.Trino, "https://owner@"+notTLS+"?accessToken="+credential, schedule.Failed)
	try("password", schedule.Trino, "https://owner:"+credential+"@"+notTLS, schedule.Failed)
	for _, bad := range []string{"postgres://owner:%zz" + credential + "@" + notTLS, "postgres://owner:" + credential + "@" + notTLS + "/db?passfile=x"} {
		shown += s.Post("/v1/data-sources", e2e.Object{"name": "bad", "engineType": "POSTGRES", "url": bad}).Want(http.StatusUnprocessableEntity).Raw
	}

	lacks(t, "the replies", shown+s.Get("/v1/data-sources").Raw, secrets...)
	lacks(t, "the log", s.node.Log(), secrets...)
	for _, message := range box.WaitFor(t, 4) {
		lacks(t, "a mail", message.Text+message.HTML, secrets...)
	}
	s.node.Stop()
	e2e.Equal(t, "files that hold a secret", filesHolding(t, settings["DATA_DIR"], secrets), nil)
}
