# shellcheck shell=bash
# The recipe of each service, for scripts/services:
#
#   NAME_install   makes sure that its programs are there
#   NAME_run       becomes the server, keeping its files in the new directory $data
#   NAME_ready     succeeds once the server answers and holds what the tests expect
#   NAME_url       prints its address
#
# The last three may use $port and the nine ports after it, and the random password $secret.
# A service with only the first is a program that each test starts for itself.
# shellcheck disable=SC2154 # scripts/services sets the variables

redis-server_install() { installed redis-server || from_conda redis-server || from_debian redis-server; }

mailpit_install() { installed mailpit || from_conda mailpit; }

pgbouncer_install() { installed pgbouncer || from_debian pgbouncer; }

chromium_install() { installed chromium || from_debian chromium; }

# Debian comes first: under root the server runs as nobody, who cannot read root's cache.
postgres_install() { installed initdb || from_debian postgresql || from_conda postgresql; }

postgres_run() {
	local bin
	bin=$(dirname "$(program initdb)")
	echo "$secret" >password
	drop_root
	"${unprivileged[@]}" "$bin/initdb" --pgdata "$data/db" --username qsched --pwfile password \
		--auth scram-sha-256 --encoding UTF8 --locale C.UTF-8 --no-sync
	exec "${unprivileged[@]}" "$bin/postgres" -D "$data/db" -h 127.0.0.1 -p "$port" -k '' \
		-c fsync=on -c max_connections=400
}

postgres_ready() { "$(program pg_isready)" --host 127.0.0.1 --port "$port" --username qsched --dbname postgres; }

postgres_url() { echo "postgres://qsched:$secret@127.0.0.1:$port/postgres?sslmode=disable"; }

trino_install() { [[ -d $cache/programs/trino-server/opt/trino-server ]] || from_conda trino-server=434; }

trino_run() {
	local prefix=$cache/programs/trino-server connector
	mkdir -p etc/catalog plugin
	for connector in tpch memory; do
		ln -s "$prefix/opt/trino-server/plugin/$connector" plugin/
		echo "connector.name=$connector" >"etc/catalog/$connector.properties"
	done
	cat >etc/config.properties <<-END
		coordinator=true
		node-scheduler.include-coordinator=true
		node.environment=test
		node.bind-ip=127.0.0.1
		node.internal-address=127.0.0.1
		http-server.http.port=$port
		http-server.log.enabled=false
		discovery.uri=http://127.0.0.1:$port
		plugin.dir=$data/plugin
	END
	exec "$prefix/bin/java" -Xmx2G -XX:+UseG1GC -XX:+ExitOnOutOfMemoryError -Djdk.attach.allowAttachSelf=true \
		-Dconfig="$data/etc/config.properties" -cp "$prefix/opt/trino-server/lib/*" io.trino.server.TrinoServer
}

trino_ready() {
	local statement
	[[ $(http "http://127.0.0.1:$port/v1/info") == *'"starting":false'* ]] || return
	while read -r -d ';' statement; do
		trino_execute "$statement" || return
	done <"$scripts/sample-orders.sql"
}

trino_execute() {
	local page next='"nextUri":"([^"]+)"'
	page=$(http --header 'X-Trino-User: qsched' --data-binary "$1" "http://127.0.0.1:$port/v1/statement")
	while [[ $page =~ $next ]]; do
		page=$(http "${BASH_REMATCH[1]}")
	done
	echo "$page"
	[[ $page == *'"state":"FINISHED"'* ]]
}

trino_url() { echo "http://qsched@127.0.0.1:$port?catalog=memory&schema=default"; }

# conda-forge has no MariaDB server. These two packages set up no system service.
mariadb_install() { { installed mariadbd && installed mariadb; } || from_debian mariadb-server-core mariadb-client-core; }

mariadb_run() {
	cat >init.sql <<-END
		CREATE USER qsched@'%' IDENTIFIED BY '$secret';
		GRANT ALL ON *.* TO qsched@'%' WITH GRANT OPTION;
	END
	drop_root
	"${unprivileged[@]}" "$(program mariadb-install-db)" --no-defaults --datadir="$data/db" --skip-test-db --skip-name-resolve
	exec "${unprivileged[@]}" "$(program mariadbd)" --no-defaults --datadir="$data/db" --socket="$data/socket" \
		--bind-address=127.0.0.1 --port="$port" --skip-name-resolve --character-set-server=utf8mb4 --init-file="$data/init.sql"
}

mariadb_ready() { MYSQL_PWD=$secret "$(program mariadb)" --no-defaults -h 127.0.0.1 -P "$port" -u qsched -e 'SELECT 1'; }

mariadb_url() { echo "mysql://qsched:$secret@127.0.0.1:$port"; }

s3_install() { installed weed || from_conda seaweedfs; }

s3_run() {
	cat >s3.json <<-END
		{"identities": [{
			"name": "qsched",
			"credentials": [{"accessKey": "qsched", "secretKey": "$secret"}],
			"actions": ["Admin", "Read", "Write", "List", "Tagging"]
		}]}
	END
	exec "$(program weed)" -logtostderr server -dir="$data" -ip=127.0.0.1 -ip.bind=127.0.0.1 \
		-s3 -s3.config=s3.json -s3.port="$port" -s3.port.grpc=$((port + 1)) -s3.port.iceberg=0 -s3.localSocket="$data/s3.sock" \
		-filer.port=$((port + 2)) -filer.port.grpc=$((port + 3)) -filer.localSocket="$data/filer.sock" \
		-master.port=$((port + 4)) -master.port.grpc=$((port + 5)) -master.peers=none -master.telemetry=false \
		-volume.port=$((port + 6)) -volume.port.grpc=$((port + 7)) \
		-master.volumeSizeLimitMB=1024 -volume.max=100 -volume.minFreeSpace=100MiB -volume.preStopSeconds=0
}

s3_ready() {
	s3_put results # fails when an earlier check has made the bucket
	s3_put results/ready --data-binary ready
}

s3_put() {
	http --request PUT --aws-sigv4 aws:amz:us-east-1:s3 --user "qsched:$secret" \
		--header 'X-Amz-Content-Sha256: UNSIGNED-PAYLOAD' "http://127.0.0.1:$port/$1" "${@:2}"
}

s3_url() { echo "s3://qsched:$secret@results?endpoint=http://127.0.0.1:$port&region=us-east-1"; }

http() { curl --silent --show-error --fail --noproxy '*' --max-time 30 "$@"; }

# drop_root sets $unprivileged to the command prefix for a server that should not run as root,
# and hands $data to the user that it will run as.
drop_root() {
	unprivileged=(env)
	if is_root; then
		chown -R nobody "$data"
		unprivileged=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
	fi
}
