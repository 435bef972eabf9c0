# Completion for bash, with bash-completion 2.
# Options and names come from the program that is being completed, whatever it is called: "ptop" may be another one.
# shellcheck shell=bash

# Fills `takes` with each option and the name of its value: empty for a switch, in brackets if it is optional.
_ptop_read_options()
{
	local line name value
	while read -r line; do
		[[ $line == -* ]] || continue
		line=${line%%  *} value=
		[[ $line =~ (\[?)=\+?([A-Z]+) ]] && value=${BASH_REMATCH[1]}${BASH_REMATCH[2]}
		while [[ $line =~ (^| )(--?[[:alnum:]_-]+)(.*) ]]; do
			name=${BASH_REMATCH[2]} line=${BASH_REMATCH[3]}
			takes[$name]=$value
		done
	done < <(ARGP_HELP_FMT=rmargin=400,opt-doc-col=80 "$program" --help 2>/dev/null)
}

# The names that an option lists when it refuses a value. With --version, nothing is ever measured.
_ptop_choices()
{
	"$program" "$1" '?' --version 2>&1 | sed -nE '1{s/.* (are|one of) //;T;s/, /\n/g;p}'
}

# A user who may measure nothing is given no list, and may well be typing a line for sudo.
_ptop_events()
{
	local listed
	if listed=$("$program" --list-events 2>/dev/null); then
		awk '$2 != "metric" { print $1 }' <<<"$listed"
	else
		printf '%s\n' cycles instructions cache-references cache-misses branches branch-misses cpu-clock \
			task-clock page-faults major-faults context-switches cpu-migrations off-cpu
	fi
}

_ptop_metrics()
{
	"$program" --list-events metric 2>/dev/null | awk '$2 == "metric" { print $1; n++ } END { exit !n }' ||
		_ptop_choices --metric
}

# The cgroups beside the one that is being typed.
_ptop_cgroups()
{
	local root path
	root=$(awk '$3 == "cgroup" && $4 ~ /perf_event/ { root = $2; exit } $3 == "cgroup2" && !root { root = $2 }
		END { print root }' /proc/self/mounts)
	[[ $root ]] || return
	[[ $1 == "$root"* ]] && root= || root+=/
	compgen -d -- "$root${1//\\\\/\\}" | while read -r path; do printf '%s/\n' "${path#"$root"}"; done
}

_ptop_process_names()
{
	compgen -G '/proc/[0-9]*/comm' | xargs cat 2>/dev/null
}

_ptop_values()
{
	case $1 in
	EVENTS) _ptop_events ;;
	NAME) _ptop_metrics ;;
	COLUMN) _ptop_events; _ptop_metrics; printf '%s\n' delta count errors time mean p99 max ;;
	KEYS | FORMAT | FILTER) _ptop_choices "$option" ;;
	MODE) printf '%s\n' fp dwarf none ;;
	SYNTAX) printf '%s\n' att intel ;;
	LEVEL) printf '%s\n' 1 2 ;;
	HZ) echo max ;;
	SECONDS) [[ $option != --w* ]] || echo all ;;
	USER) compgen -u ;;
	CGROUP) _ptop_cgroups "$cur" ;;
	PIDS) compgen -G '/proc/[0-9]*' | sed 's|.*/||'; [[ $cur != [!0-9]* ]] || _ptop_process_names ;;
	TIDS) compgen -G '/proc/[0-9]*/task/*' | sed 's|.*/||' ;;
	CPUS) compgen -G '/sys/devices/system/cpu/cpu[0-9]*' | sed 's|.*/cpu||' ;;
	NAMES) [[ $option != --c* ]] || _ptop_process_names ;;
	esac
}

# Completes `cur`, which follows `before` in its word.
_ptop_complete_value()
{
	local value
	case $1 in
	FILE | VMLINUX | DIR)
		if [[ $1 == DIR ]]; then _filedir -d; else _filedir; fi
		[[ $before == *= ]] || COMPREPLY=("${COMPREPLY[@]/#/$before}")
		return
		;;
	EVENTS | NAME | KEYS | FILTER | PIDS | TIDS | CPUS | NAMES) value=${cur##*[,\{\"\']} ;;
	*) value=${cur#[\"\']} ;;
	esac
	before+=${cur%"$value"} cur=$value
	[[ $1 != CGROUP ]] || compopt -o nospace

	# Readline replaces only what follows an open quote, or else the last character that breaks words.
	local breaks=${COMP_WORDBREAKS//[^:=@]/} word=$before$cur
	[[ $word != *[\"\']* ]] || breaks=\"\'
	local kept=${word%"${word##*["$breaks"]}"}

	# Not compgen -W, which would expand what other users have put in the names of their threads and cgroups.
	while read -r value; do
		printf -v value %q "$value"
		[[ ${value,,} == "${cur,,}"* ]] || continue
		value=$before$value
		COMPREPLY+=("${value:${#kept}}")
	done < <(_ptop_values "$1")
}

# Sets `option` to the one in a word that takes a value, if any, and `before` to the part of the word up to the value.
_ptop_find_option()
{
	local name i
	option='' before=$1
	if [[ $1 == --* ]]; then
		option=${1%%=*}
		[[ $1 != *=* ]] || before=$option=
		[[ ${takes[$option]+known} ]] || for name in "${!takes[@]}"; do
			[[ $name != "$option"* ]] || option=$name
		done
		[[ ${takes[$option]-} == [A-Z]* ]] || option=
		return
	fi
	for ((i = 1; i < ${#1}; i++)); do
		[[ ${takes[-${1:i:1}]-} ]] || continue
		option=-${1:i:1} before=${1:0:i+1}
		return
	done
}

# The command starts at that one of `words`, where COMP_WORDS has been split at colons and equals signs too.
_ptop_complete_command()
{
	local skipped offset=0
	printf -v skipped %s "${words[@]:0:$1}"
	while [[ $skipped ]] && ((offset < COMP_CWORD)); do
		skipped=${skipped:${#COMP_WORDS[offset]}}
		((++offset))
	done
	_command_offset "$offset"
}

_ptop()
{
	# shellcheck disable=SC2034 # _init_completion sets prev too
	local cur prev words cword option before name i program=${1/#\~\//$HOME/}
	local -A takes=()
	_init_completion -n :=@ || return
	_ptop_read_options

	for ((i = 1; i < cword; i++)); do
		case ${words[i]} in
		--) _ptop_complete_command $((i + 1)); return ;;
		-?*) _ptop_find_option "${words[i]}" ;;
		*) _ptop_complete_command "$i"; return ;;
		esac
		if [[ $option && $before == "${words[i]}" && $before != *= ]] && ((++i == cword)); then
			before=
			_ptop_complete_value "${takes[$option]}"
			return
		fi
	done

	if [[ $cur == --*=* || $cur == -[^-]?* ]]; then
		_ptop_find_option "$cur"
		cur=${cur#"$before"}
		[[ ! $option ]] || _ptop_complete_value "${takes[$option]}"
	elif [[ $cur == -* || ! $cur ]]; then
		for name in "${!takes[@]}"; do
			[[ $name != "$cur"* || ($name != --* && $name != "$cur") ]] || COMPREPLY+=("$name")
		done
	else
		_ptop_complete_command "$cword"
	fi
}

complete -F _ptop ptop
