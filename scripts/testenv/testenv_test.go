package testenv_test

import (
	"crypto/tls"
	"database/sql"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/redis/go-redis/v9"
	_ "github.com/trinodb/trino-go-client/trino"
	"github.com/wneessen/go-mail"

	"qsched/scripts/testenv"
)

func TestEachPostgresDatabaseIsEmpty(t *testing.T) {
	for range 2 {
		_, err := open(t, "pgx", testenv.Postgres(t)).Exec("CREATE TABLE only_once (id int)")
		must(t, err)
	}
}

func TestPostgresKeepsCommitsThroughACrash(t *testing.T) {
	server := testenv.StartPostgres(t)
	_, err := open(t, "pgx", server.URL).Exec("CREATE TABLE kept AS SELECT 7 AS n")
	must(t, err)
	server.Stop()
	if open(t, "pgx", server.URL).Ping() == nil {
		t.Fatal("a stopped server answered")
	}
	server.Start()
	if n := number(t, open(t, "pgx", server.URL), "SELECT n FROM kept"); n != 7 {
		t.Fatalf("after the restart: got %d, want 7", n)
	}
}

func TestRedisComesBackEmpty(t *testing.T) {
	server := testenv.StartRedis(t)
	client := redis.NewClient(&redis.Options{Addr: host(t, server.URL)})
	defer client.Close()
	must(t, client.Set(t.Context(), "lost", "yes", 0).Err())
	server.Stop()
	server.Start()
	if err := client.Get(t.Context(), "lost").Err(); !errors.Is(err, redis.Nil) {
		t.Fatalf("after the restart: got %v, want no such key", err)
	}
}

func TestTrinoHasOrdersForEveryDayAndRegion(t *testing.T) {
	const query = "SELECT count(DISTINCT (order_date, region)) FROM orders WHERE revenue > 0"
	if n := number(t, open(t, "trino", testenv.Trino(t)), query); n != 32*4 {
		t.Fatalf("got %d pairs, want 32 days of 4 regions", n)
	}
}

func TestEachMariaDBDatabaseIsEmpty(t *testing.T) {
	for range 2 {
		database, err := url.Parse(testenv.MariaDB(t))
		must(t, err)
		_, err = open(t, "mysql", database.User.String()+"@tcp("+database.Host+")"+database.Path).Exec("CREATE TABLE only_once (id int)")
		must(t, err)
	}
}

func TestS3RefusesAnonymousCallers(t *testing.T) {
	bucket, err := url.Parse(testenv.S3(t))
	must(t, err)
	reply, err := http.Get(bucket.Query().Get("endpoint") + "/" + bucket.Host)
	must(t, err)
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusForbidden {
		t.Fatalf("listing without credentials: got %s, want 403", reply.Status)
	}
}

func TestMailArrivesOverTLS(t *testing.T) {
	files := testenv.Certificate(t)
	mailbox := testenv.Mailpit(t, "--smtp-tls-cert", files.CertFile, "--smtp-tls-key", files.KeyFile, "--smtp-require-starttls")
	address, err := net.ResolveTCPAddr("tcp", host(t, mailbox.SMTPURL))
	must(t, err)
	client, err := mail.NewClient("127.0.0.1", mail.WithPort(address.Port),
		mail.WithTLSConfig(&tls.Config{RootCAs: files.Roots, ServerName: "127.0.0.1"}))
	must(t, err)

	var want []testenv.Message
	for _, name := range []string{"first", "second"} {
		message := mail.NewMsg()
		must(t, errors.Join(message.From("qsched <qsched@example.com>"), message.To("ops@example.com")))
		message.Subject(name)
		message.SetMessageIDWithValue(name + "@example.com")
		message.SetBodyString(mail.TypeTextPlain, "plain")
		message.AddAlternativeString(mail.TypeTextHTML, "<p>rich</p>")
		must(t, message.AttachReader("result.csv", strings.NewReader("a,b\r\n"), mail.WithFileContentType("text/csv")))
		must(t, client.DialAndSend(message))
		want = append(want, testenv.Message{
			MessageID: name + "@example.com", From: "qsched@example.com", To: []string{"ops@example.com"},
			Subject: name, Text: "plain", HTML: "<p>rich</p>",
			Attachments: []testenv.Attachment{{FileName: "result.csv", ContentType: "text/csv", Content: []byte("a,b\r\n")}},
		})
	}
	if diff := cmp.Diff(want, mailbox.WaitFor(t, 2), cmpopts.IgnoreFields(testenv.Message{}, "ID")); diff != "" {
		t.Fatal(diff)
	}
}

func TestProxyFaults(t *testing.T) {
	server := host(t, testenv.Redis(t))
	direct := redis.NewClient(&redis.Options{Addr: server})
	defer direct.Close()
	proxy := testenv.Proxy(t, server)

	proxy.Refuse(true)
	if _, err := net.Dial("tcp", proxy.Addr); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Fatalf("while refusing: got %v", err)
	}
	proxy.Refuse(false)
	conn, err := net.Dial("tcp", proxy.Addr)
	must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "PING\r\n")
	must(t, err)
	_, err = io.ReadFull(conn, make([]byte, len("+PONG\r\n")))
	must(t, err)

	proxy.DropReplies(true)
	_, err = io.WriteString(conn, "SET sent yes\r\n")
	must(t, err)
	testenv.Eventually(t, "the request to arrive", time.Minute, func() bool { return direct.Get(t.Context(), "sent").Val() == "yes" })
	proxy.Cut()
	if reply, _ := io.ReadAll(conn); len(reply) > 0 {
		t.Fatalf("a dropped reply arrived: %q", reply)
	}
}

func open(t *testing.T, driver, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, dsn)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func number(t *testing.T, db *sql.DB, query string) (n int) {
	t.Helper()
	must(t, db.QueryRow(query).Scan(&n))
	return n
}

func host(t *testing.T, rawURL string) string {
	t.Helper()
	parsed, err := url.Parse(rawURL)
	must(t, err)
	return parsed.Host
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
