# The lines above set: real (git's own directory), list, relay and key.

# is_relayed URL succeeds if the relay serves that repository. It sets repo, and its address at the relay.
is_relayed() {
	repo=${1%/}
	repo=${repo%.git}
	authority=${repo#*://}
	case ${authority%%/*} in
	*:*@*) return 1 ;; # it has a password of its own
	*@*) repo=${repo%%://*}://${authority#*@} ;;
	esac
	relayed_url=$relay/${repo#*://}
	[ -n "$key" ] || return 1
	is_listed && return
	# The relay lists a submodule when it is first asked about it. Its answer is always a failure.
	case $repo:$(git rev-parse --absolute-git-dir 2>/dev/null) in
	http://*/modules/* | https://*/modules/*)
		printf 'list\n\n' | (
			add_key
			no_proxy='*' "$real/git-remote-http" origin "$relay/+submodule/${repo#*://}"
		) >/dev/null 2>&1
		;;
	esac
	is_listed
}

is_listed() { grep -qixF -e "$repo" "$list" 2>/dev/null; }

# add_setting NAME=VALUE is like git -c, but shows in no argument list.
add_setting() {
	quoted=
	rest=$1
	while [ "$rest" != "${rest#*\'}" ]; do
		quoted="$quoted${rest%%\'*}'\\''"
		rest=${rest#*\'}
	done
	export GIT_CONFIG_PARAMETERS="${GIT_CONFIG_PARAMETERS:+$GIT_CONFIG_PARAMETERS }'$quoted$rest'"
}

add_key() { add_setting "http.$relay.extraHeader=Relay-Key: $key"; }
