# Git runs this in place of git-lfs, also as a filter. It points the downloads of the
# listed repositories at the relay. Uploads and locks stay as they are.

# The PATH that git sets starts with this directory, and may have that of an outer run.
program=
saved=$IFS
IFS=:
set -f
for dir in "$real" $PATH; do
	if [ -z "$program" ] && [ -x "$dir/git-lfs" ] && { [ "$dir" = "$real" ] || [ ! -e "$dir/${list##*/}" ]; }; then
		program=$dir/git-lfs
	fi
done
IFS=$saved
if [ -z "$program" ]; then
	echo "git: 'lfs' is not a git command, as Git LFS is not installed" >&2
	exit 1
fi

# lfs_setting NAME looks where Git LFS does. See git-lfs-config(5).
lfs_setting() {
	git config --get "$1" && return
	file=$(git rev-parse --show-toplevel)/.lfsconfig
	if [ -e "$file" ]; then
		git config --file "$file" --get "$1"
	else
		git config --blob :.lfsconfig --get "$1" || git config --blob HEAD:.lfsconfig --get "$1"
	fi
}

# redirect NAME URL gives a setting the relay's address, if the URL is that of a listed repository's LFS.
redirect() {
	url=$(git ls-remote --get-url -- "$2")
	url=${url%/}
	if is_relayed "${url%/info/lfs}"; then
		add_key
		add_setting "$1=$relayed_url/info/lfs"
	fi
}

redirect_all() {
	if url=$(lfs_setting lfs.url); then
		redirect lfs.url "$url"
		return
	fi
	for remote in $(git remote); do
		redirect "remote.$remote.lfsurl" "$(lfs_setting "remote.$remote.lfsurl" || echo "$remote")"
	done
}

case $1 in
filter-process | smudge | pull | fetch | migrate | prune) redirect_all </dev/null 2>/dev/null ;;
esac
exec "$program" "$@"
