#compdef ptop
# Options and names come from the program that is being completed, whatever it is called: "ptop" may be another one.

# The names that an option lists when it refuses a value. With --version, nothing is ever measured.
_ptop_choices() {
	local refusal=$(_call_program choices ${(q)program} $1 "'?'" --version '2>&1')
	reply=()
	[[ $refusal == *' '(are|one of)' '* ]] && reply=(${(s:, :)${refusal##* (are|one of) }})
}

# Fills `reply` for _describe with the metrics (yes) or the events (no) of --list-events.
_ptop_listed() {
	local line
	reply=()
	for line in ${(f)"$(_call_program -p events ${(q)program} --list-events ${${(M)1:#yes}:+metric} 2>/dev/null)"}; do
		[[ $line == (#b)([^ ]##)' '##([^ ]##)' '#(*) ]] || continue
		[[ $match[2] == metric && $1 == yes || $match[2] != metric && $1 == no ]] &&
			reply+=("${match[1]//:/\\:}:$match[3]")
	done
	(( $#reply ))
}

# A user who may measure nothing is given no list, and may well be typing a line for sudo.
_ptop_events() {
	local -a reply
	_ptop_listed no || reply=(cycles instructions cache-references cache-misses branches branch-misses cpu-clock
		task-clock page-faults major-faults context-switches cpu-migrations off-cpu)
	_describe -t events event reply -M 'm:{a-zA-Z}={A-Za-z}' "$@"
}

_ptop_metrics() {
	local -a reply
	_ptop_listed yes || _ptop_choices --metric
	_describe -t metrics metric reply "$@"
}

# _ptop_tasks KIND FILE..., with the files that hold their names.
_ptop_tasks() {
	local file name
	for file in $argv[2,-1]; do
		[[ $file:h:t == $PREFIX* ]] && read -r name <$file && reply+=("${file:h:t}:$name")
	done 2>/dev/null
	_describe -t tasks $1 reply $comma
}

_ptop_cgroups() {
	local root=$(awk '$3 == "cgroup" && $4 ~ /perf_event/ { root = $2; exit } $3 == "cgroup2" && !root { root = $2 }
		END { print root }' /proc/self/mounts)
	[[ -n $root ]] || return
	[[ $PREFIX == $root* ]] && root=/
	compset -P /
	_wanted cgroups expl cgroup _path_files -/ -W $root
}

# _ptop_value OPTION VALUE, with the name that --help has for the value.
_ptop_value() {
	local option=$argv[-2] value=$argv[-1]
	local -a reply expl comma

	# One of a list: a comma follows it, and goes again if a space is typed.
	if [[ $value == (EVENTS|NAME|KEYS|FILTER|PIDS|TIDS|CPUS|NAMES) ]]; then
		compset -P '*[,{]'
		compset -S ',*' || comma=(-S , -r ', \t\n\-:}')
	fi
	case $value:$option in
	EVENTS:*) _ptop_events $comma; return ;;
	NAME:*) _ptop_metrics $comma; return ;;
	COLUMN:*) _alternative 'events:event:{_ptop_events}' 'metrics:metric:{_ptop_metrics}' 'changes:change:(delta)' 'timing:timing:(count errors time mean p99 max)'; return ;;
	PIDS:*)
		[[ $PREFIX == [^0-9]* ]] || { _ptop_tasks process /proc/<->/comm(N); return }
		reply=(${(fu)"$(cat /proc/<->/comm 2>/dev/null)"}) ;;
	TIDS:*) _ptop_tasks thread /proc/<->/task/<->/comm(N); return ;;
	USER:*) _users; return ;;
	CGROUP:*) _ptop_cgroups; return ;;
	FILE:* | VMLINUX:*) _files; return ;;
	DIR:*) _files -/; return ;;
	KEYS:* | FORMAT:* | FILTER:*) _ptop_choices $option ;;
	MODE:*) reply=(fp dwarf none) ;;
	SYNTAX:*) reply=(att intel) ;;
	LEVEL:*) reply=(1 2) ;;
	HZ:*) reply=(max) ;;
	*:--window) reply=(all) ;;
	CPUS:*) reply=(/sys/devices/system/cpu/cpu<->(N:t:s/cpu//)) ;;
	*:--comms) reply=(${(fu)"$(cat /proc/<->/comm 2>/dev/null)"}) ;;
	*) _message -e values ${(L)value}; return ;;
	esac
	_wanted values expl ${(L)value} compadd $comma -a reply
}

_ptop() {
	local program=${(Q)words[1]/#\~\//$HOME/} line name text value action
	local -a specs names match mbegin mend
	local -x ARGP_HELP_FMT=rmargin=400,opt-doc-col=80

	for line in ${(f)"$(_call_program options ${(q)program} --help 2>/dev/null)"}; do
		[[ $line == (#b)' '##(-*[^ ])'  '##([^ ]*) ]] || continue
		names=(${(s:, :)match[1]}) text=${match[2]//(#m)[][\\:]/\\$MATCH} value= action=
		[[ $names[-1] == (#b)[^=]##=+#([A-Z]##)* ]] && value=$match[1]
		[[ -n $value ]] && action=":${(L)value}: _ptop_value ${names[-1]%%[[=]*} $value"
		for name in $names; do
			case $name in
			--[^=]##\[=*) name=${name%%\[*}=- ;;
			--*=*) name=${name%%=*}= ;;
			-?) name+=${value:++} ;;
			esac
			specs+=("*${name}[$text]$action")
		done
	done
	_arguments -s -S $specs '(-)1:command: _command_names -e' '*::argument: _normal'
}

_ptop "$@"
