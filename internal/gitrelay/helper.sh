# Git runs this in place of git-remote-http and git-remote-https, with a remote's
# name and URL. It sends fetches of the listed repositories to the relay, and
# leaves all else to the real helper. See gitremote-helpers(7).
helper=$real/${0##*/}
is_relayed "$2" </dev/null || exec "$helper" "$@"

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

relayed() (
	add_key
	no_proxy='*' exec "$helper" "$1" "$relayed_url"
)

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
