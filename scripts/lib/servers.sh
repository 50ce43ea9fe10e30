# shellcheck shell=bash
# The recipe of each service, for scripts/services:
#
#   NAME_install   makes sure that its programs are there
#   NAME_run       becomes the server, keeping its files in the new directory $data
#   NAME_ready     succeeds once the server answers and holds what the tests expect
#   NAME_url       prints its address
#
# The last three may use $port and the nine ports after it, and the random password $secret.
# A service with only the first is one that each test starts for itself.
# shellcheck disable=SC2154 # scripts/services sets the variables

redis_install() { installed redis-server || from_conda redis-server || from_debian redis-server; }

mailpit_install() { installed mailpit || from_conda mailpit; }

# Debian comes first, as the user that root runs it as cannot read root's cache.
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
	local page next='"nextUri":"([^"]+)"'
	[[ $(http "http://127.0.0.1:$port/v1/info") == *'"starting":false'* ]] || return
	page=$(sed 's/;$//' "$scripts/sample-orders.sql" |
		http --header 'X-Trino-User: qsched' --data-binary @- "http://127.0.0.1:$port/v1/statement")
	while [[ $page =~ $next ]]; do
		page=$(http "${BASH_REMATCH[1]}")
	done
	echo "$page"
	[[ $page == *'"state":"FINISHED"'* ]]
}

trino_url() { echo "http://qsched@127.0.0.1:$port?catalog=memory&schema=default"; }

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
