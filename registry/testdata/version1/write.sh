#!/usr/bin/env bash
# How the files beside this script, and catalog/testdata/version1.db.gz, were written.
# They stand for what users have stored, so they are never written again.
#
#	source .ci/postgres && registry/testdata/version1/write.sh BINARY_OF_72BEAEA
set -euo pipefail
sd=$(realpath "$1")
out=$(realpath "$(dirname "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export HOME=$work SKILLDRIVER_REGISTRY=http://127.0.0.1:18765

skill() { # DIR NAME BODY
	mkdir -p "$1"
	printf -- '---\nname: %s\ndescription: About %s\n---\n\n%s\n' "$2" "$2" "$3" >"$1/SKILL.md"
}
skill team/.agents/skills/deploy deploy English
skill team/docs/ja/deploy deploy Japanese
skill team/.agents/skills/refund refund 'Run go.sh.'
echo 'echo refunded' >team/.agents/skills/refund/go.sh
chmod +x team/.agents/skills/refund/go.sh
echo 'KEY=example' >team/.agents/skills/refund/.env
skill ops/rotate rotate Rotate.
skill lab/probe probe Probe.

fill() { # NAME DATABASE
	export SKILLDRIVER_DB=$2
	"$sd" registry init --json >init.json
	for subscription in team ops lab; do "$sd" registry publish $subscription $subscription --entitle everyone; done
	"$sd" registry token issue agent --json >revoked.json
	"$sd" registry token revoke "$(jq -r .id revoked.json)"
	"$sd" registry agent add gone --owner owner --json >removed.json
	"$sd" registry agent remove gone
	jq -s '.[0] + {revoked_token: .[1].token, removed_token: .[2].token}' \
		init.json revoked.json removed.json >"$out/$1.json"

	"$sd" registry serve --http 127.0.0.1:18765 &
	until curl -fs $SKILLDRIVER_REGISTRY/healthz; do sleep 0.1; done
	SKILLDRIVER_REGISTRY_TOKEN=$(jq -r .agent_token init.json)
	export SKILLDRIVER_REGISTRY_TOKEN
	draft=$("$sd" skill create --name draft --description 'About draft' --json | jq -r .id)
	"$sd" skill delete "$draft" --request-id first
	held=(--catalog "$1-catalog.db" --subscription team --subscription ops --subscription lab)
	"$sd" catalog sync "${held[@]}"
	"$sd" catalog revoke ops "${held[@]}"
	"$sd" registry subscription withdraw lab everyone
	"$sd" catalog sync "${held[@]}"
	kill $!
	wait $! || true
}

fill sqlite registry.db
gzip -9n <registry.db >"$out/sqlite.db.gz"
gzip -9n <sqlite-catalog.db >"$out/../../../catalog/testdata/version1.db.gz"

fill postgres "$TEST_POSTGRES"
pg_dump --inserts --no-owner --no-privileges "$TEST_POSTGRES" |
	grep -Ev '^(--|$|SET |\\|SELECT pg_catalog.set_config)' >"$out/postgres.sql"
