# Git runs this in place of git-remote-http and git-remote-https, with a remote's
# name and URL. It sends fetches of the listed repositories to the relay, and
# leaves all else to the real helper. See gitremote-helpers(7).
#
# The lines above set: real (git's own directory), list, relay and key.
helper=$real/${0##*/}
repo=${2%/}
repo=${repo%.git}
if [ -z "$key" ] || ! grep -qixF -e "$repo" "$list" 2>/dev/null; then
	exec "$helper" "$@"
fi

# Git says whether it fetches or pushes only after the capabilities and options.
read -r line || exit 0
printf '%s\n\n' "$line" | "$helper" "$@"
options=
count=0
while IFS= read -r line && [ "${line%% *}" = option ]; do
	options="$options$line
"
	count=$((count + 1))
	echo ok
done

direct() { "$helper" "$@"; }

relayed() {
	GIT_CONFIG_PARAMETERS="${GIT_CONFIG_PARAMETERS:+$GIT_CONFIG_PARAMETERS }'http.$relay.extraHeader=Relay-Key: $key'" \
		no_proxy='*' "$helper" "$1" "$relay/${repo#*://}"
}

# The relay does not read a checkout's settings, whose login may open what the token does not.
has_own_login() { git config --local --get-regexp '^(credential\.|http\..*extraheader$)' >/dev/null 2>&1; }

way=relayed
if [ "$line" = "list for-push" ]; then
	way=direct
elif has_own_login && ! printf 'list\n\n' | relayed "$@" >/dev/null 2>&1; then
	way=direct
fi

# The real helper is told all that git has said, and its answers to the options are dropped.
# The first cat is not waited for, or git would not notice a helper that has failed.
exec 3<&0
{
	printf '%s%s\n' "$options" "$line"
	cat <&3 2>/dev/null &
} | "$way" "$@" | {
	while [ "$count" -gt 0 ] && read -r _; do
		count=$((count - 1))
	done
	exec cat
}
