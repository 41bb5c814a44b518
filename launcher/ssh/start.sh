# Starts the daemon from a copy of the program that has the right hash and that
# no other user can change. The launcher sets own, hash, stamp, size, machine,
# argument and send above.
uid=$(id -u)

trusted() {
	path=$1
	set -- /
	while [ -n "$path" ]; do
		set -- "$@" "$path"
		path=${path%/*}
	done
	[ -z "$(find "$@" -prune ! \( \( -user "$uid" -o -user 0 \) ! -type l \
		\( ! -perm -020 ! -perm -002 -o -type d -perm -1000 \) \) 2>&1)" ]
}

whole() { [ "$(sha256sum 2>/dev/null <"$1")" = "$hash  -" ]; }

# Hashing takes longer than a login. So it is left out for the launcher's very file, and for
# a copy that has not been written since it was hashed today.
stamp_of() { stat -c '%s %i %.9Z' "$1" 2>/dev/null; }
whole_own() { [ "$(stamp_of "$1")" = "$stamp" ] || whole "$1"; }
whole_copy() {
	today=$(date +%F)
	[ "$(stamp_of "$1") $today" = "$(cat "$1.hashed" 2>/dev/null)" ] ||
		{ touch -c "$1" && now=$(stamp_of "$1") && whole "$1" && { echo "$now $today" >"$1.hashed" || :; }; } 2>/dev/null
}

# Where noexec is mounted, -x is false.
run() { [ -x "$1" ] && trusted "$1" && "$2" "$1" && exec "$1" "$argument"; }

give_up() {
	echo "$1" >&2
	exit 1
}

[ "$(uname -m)" = "$machine" ] || give_up "the program is for $machine, and this host is $(uname -m)"
command -v sha256sum >/dev/null || give_up "sha256sum is missing"
run "$own" whole_own

for dir in "${XDG_CACHE_HOME:-$HOME/.cache}/ringmr" "${XDG_RUNTIME_DIR:-/var/tmp}/ringmr-$uid" \
	"/tmp/ringmr-$uid" "/dev/shm/ringmr-$uid"; do
	(umask 077 && mkdir -p "$dir") 2>/dev/null && dir=$(cd -P "$dir" 2>/dev/null && pwd) || continue
	[ -O "$dir" ] && [ ! -k "$dir" ] && trusted "$dir" || continue
	copy=$dir/$hash
	run "$copy" whole_copy

	partial=$(mktemp "$dir/partial.XXXXXX" 2>/dev/null) || continue
	if chmod 700 "$partial" && [ -x "$partial" ]; then
		trap 'rm -f "$partial"' EXIT
		trap 'exit 1' HUP INT PIPE TERM
		find "$dir" -type f -mtime +7 -exec rm -f {} +
		printf '\n%s\n' "$send"
		# If the disk is full, the rest is still read, so that another place can be tried.
		head -c "$size" | { cat >"$partial" || cat >/dev/null; }
		# Hosts may share this directory, and a running copy must not be replaced.
		whole "$partial" && { ln "$partial" "$copy" 2>/dev/null || whole "$copy" || mv -f "$partial" "$copy"; }
	fi
	rm -f "$partial"
	run "$copy" whole_copy
done
give_up "the program could not be copied to a private directory that lets it run: tried ~/.cache, /var/tmp, /tmp and /dev/shm"
